// Chromium, logged in to a settings page with a scratch home.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { startUi } from "../live/support/page.js";
import { peerProgram, scratchHome } from "../live/support/programs.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

export const OFFICIAL_APP = { command: peerProgram("mcp-server-basic-react"), args: ["--stdio"] };
/** It notes its starts and calls in the file `name` of the home folder. */
export const testApp = (name, ...origins) => ({
  command: process.execPath,
  args: [path.join(import.meta.dirname, "app-server.js"), name, ...origins],
  cwd: "${HOME}",
});

/** The test fails if the page opens an alert or throws. */
export async function openPage(test, config, options = {}) {
  const home = scratchHome(config);
  const [ui, context] = await Promise.all([startUi(home), browser.newContext(options)]);
  const [page, mishaps] = [await context.newPage(), []];
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "beforeunload") mishaps.push(dialog.message());
    dialog.accept();
  });
  test.after(async () => {
    await Promise.all([context.close(), ui.stop()]);
    assert.deepEqual(mishaps, []);
  });
  await page.goto(ui.link);
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
  return {
    home,
    ui,
    page,
    file: () => read(home.configFile),
    journal: (name) => read(path.join(home.dir, name)),
    row: (name) => page.getByRole("article", { name, exact: true }),
  };
}

export const press = (place, name) => place.getByRole("button", { name, exact: true }).click();
export const sees = (place, text) => place.getByText(text).first().waitFor();

/** Probes the row's server, and gives the opened form of one tool. */
export async function toolForm(row, name) {
  await press(row, "Probe");
  const tool = row.locator(".tool", { has: row.page().getByLabel(`Include ${name}`, { exact: true }) });
  await tool.locator("summary").click();
  return tool;
}

export const viewIn = (page) => page.frameLocator("iframe").frameLocator("iframe");
