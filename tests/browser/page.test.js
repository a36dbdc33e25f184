// The settings page, as a person uses it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, httpServer } from "../live/support/net.js";
import { oauthServer } from "../live/support/oauth-server.js";
import { CLAWMCP } from "../live/support/programs.js";
import { openPage, press, sees, testApp, toolForm } from "./support.js";

const COMMENTED = `{
  // Mine
  mcp: { servers: {
    notes: { command: "true", env: { API_TOKEN: "hush-hush" } }, // Keep this
  } },
}`;
const editor = (page) => page.getByLabel("The mcp section");
const retype = async (page, old, text) =>
  editor(page).fill((await editor(page).inputValue()).replace(old, text));
const cards = (page) => page.locator("#cards dd").allTextContents();

test("the switch works from the keyboard, keeps the focus, and restores the file's bytes", async (t) => {
  const { page, row, file } = await openPage(t, COMMENTED);
  assert.doesNotMatch(page.url(), /token|key/);
  await row("notes").getByRole("switch").press("Space");
  await sees(row("notes"), "Disabled.");
  assert.deepEqual(await cards(page), ["1", "0", "0", "0"]);
  assert.match(await editor(page).inputValue(), /"enabled": false/);
  await page.keyboard.press("Space");
  await sees(row("notes"), "Enabled.");
  assert.equal(file(), COMMENTED);
});

test("the editor points at an error, shows the change, and saves no mask", async (t) => {
  const { page, file } = await openPage(t, COMMENTED);
  assert.doesNotMatch(await page.content(), /hush/);
  await retype(page, '"true"', "oops");
  await press(page, "Go there");
  assert.equal(await editor(page).evaluate((area) => area.value[area.selectionStart]), "o");
  await retype(page, "oops", '"false"');
  await sees(page, "mcp.servers.notes.command");
  assert.equal(file(), COMMENTED);
  await press(page, "Save");
  await sees(page, "Saved.");
  assert.equal(file(), COMMENTED.replace('"true"', '"false"'));
  await retype(page, "notes", "renamed");
  await press(page, "Save");
  await sees(page, "holds a mask");
  assert.equal(file(), COMMENTED.replace('"true"', '"false"'));
});

test("edits in different places are all kept, and a name that is typed twice is refused", async (t) => {
  const { page, home, row, file } = await openPage(t, COMMENTED);
  await retype(page, '"true"', '"typed"');
  await sees(page, "Saving makes 1 change");
  await home.run(CLAWMCP, "set", "rival", '{command: "true"}');
  await row("notes").getByRole("switch").click();
  await sees(row("notes"), "Disabled.");
  await press(page, "Save");
  await sees(page, "Saved.");
  const saved = file();
  for (const kept of ["typed", "rival", "enabled: false", "hush-hush"])
    assert.ok(saved.includes(kept), saved);
  await retype(page, '"rival"', '"notes"');
  await press(page, "Save");
  await sees(page, '"notes" is there twice');
  assert.equal(file(), saved);
});

test("a true conflict shows both sides, and deciding it keeps the rest and still publishes", async (t) => {
  const closed = new URL(await httpServer((_request, _body, response) => response.destroy()));
  const mcp = { servers: { notes: { command: "true" } } };
  const { page, home, file } = await openPage(t, { gateway: { port: Number(closed.port) }, mcp });
  await retype(page, '"true"', '"typed"');
  await sees(page, "Saving makes 1 change");
  await home.run(CLAWMCP, "set", "notes", '{command: "theirs", cwd: "/"}');
  await press(page, "Save & Publish");
  await sees(page, "the file has changed");
  assert.deepEqual(await page.locator(".changes del, .changes ins").allTextContents(), [
    '"theirs"',
    '"typed"',
  ]);
  assert.doesNotMatch(file(), /typed/);
  await press(page, "Save my text all the same");
  await sees(page, "No hub is running");
  assert.deepEqual(JSON.parse(file()).mcp.servers.notes, { command: "typed", cwd: "/" });
});

test("ticks change only the tools whose ticks were changed", async (t) => {
  const s = { ...testApp("a"), toolFilter: { exclude: ["own_*", "show"] } };
  const { page, home, row, file } = await openPage(t, { mcp: { servers: { s } } });
  const saves = (exclude) =>
    eventually(() => String(JSON.parse(file()).mcp.servers.s.toolFilter?.exclude) === exclude);
  await press(page, "Probe all");
  await sees(row("s"), "It works");
  await home.run(CLAWMCP, "tools", "s", "--exclude", "own_*,show,wrong_type");
  await page.getByLabel("Include show").check();
  await press(page, "Save the ticked tools");
  await sees(row("s"), "Saved the ticks");
  await saves("own_*,wrong_type");
  await page.getByLabel("Include show").uncheck();
  await press(page, "Save the ticked tools");
  await saves("own_*,show,wrong_type");
});

test("with no Gateway, Save & Publish still saves, and says what it could not do", async (t) => {
  const closed = new URL(await httpServer((_request, _body, response) => response.destroy()));
  const { page, file } = await openPage(t, { gateway: { port: Number(closed.port) } });
  await editor(page).fill("{sessionIdleTtlMs: 5}");
  await press(page, "Save & Publish");
  await sees(page, `cannot connect to the Gateway at ws://${closed.host}`);
  await sees(page, "No hub is running");
  assert.equal(JSON.parse(file()).mcp.sessionIdleTtlMs, 5);
});

test("a server named with markup is added, probed, filtered and run, and stays text", async (t) => {
  const name = "<img src=x onerror=alert(1)>";
  const { page, home, row, file, journal } = await openPage(t);
  await sees(page, "No servers yet");
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByLabel("Command", { exact: true }).fill("no-such-program");
  await press(page, "Add server");
  await sees(page, "nothing was saved");
  await page.getByLabel("Command", { exact: true }).fill(testApp("a").command);
  await page.getByLabel("Arguments").fill(testApp("a").args.join("\n"));
  await press(page, "Add server");
  await sees(page, `Added ${name}.`);
  await page.reload();
  assert.equal(journal("a"), "started with \n");

  const copied = await row(name).locator(".commands code").first().textContent();
  assert.match((await home.run("sh", "-c", copied.replace("clawmcp", CLAWMCP))).stdout, /app-server/);

  const tool = await toolForm(row(name), "model_only");
  await sees(tool, "<script>alert(2)</script>");
  await tool.getByLabel("action").fill("7");
  await tool.getByLabel("count").fill("7");
  await tool.getByLabel("loud").selectOption("true");
  await press(tool, "Run model_only");
  await sees(tool, '<b>got</b> {"action":"7","count":7,"loud":true}');

  for (const unwanted of ["show", "wrong_type", "model_only"])
    await page.getByLabel(`Include ${unwanted}`).uncheck();
  await press(page, "Save the ticked tools");
  await sees(row(name), "Only button, own_a");
  assert.deepEqual(JSON.parse(file()).mcp.servers[name].toolFilter, { include: ["button", "own_a"] });
  await press(tool, "Run model_only");
  await sees(tool, "offers no tool named model_only");
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
});

test("Probe all reports each server in its own row", async (t) => {
  const crash = { command: "sh", args: ["-c", "echo no luck >&2; exit 3"] };
  const { page, row } = await openPage(t, { mcp: { servers: { good: testApp("a"), crash } } });
  await press(page, "Probe all");
  await sees(row("good"), "It works, and has 5 tools");
  await sees(row("crash").getByRole("alert"), "no luck");
});

test("a login goes through the provider and back, and a logout ends it", async (t) => {
  const { url } = await oauthServer();
  const servers = { web: { url, transport: "streamable-http", auth: "oauth" } };
  const { row } = await openPage(t, { mcp: { servers } });
  await press(row("web"), "Log in");
  await row("web").getByRole("link", { name: "Continue to the provider" }).click();
  await sees(row("web"), "OAuth, logged in (file)");
  await press(row("web"), "Probe");
  await sees(row("web"), "It works, and has 1 tool");
  await press(row("web"), "Log out");
  await sees(row("web"), "OAuth, not logged in");
});

test("a page on another local port can neither frame it nor change anything", async (t) => {
  const { page, ui, file } = await openPage(t, COMMENTED);
  let leaked;
  const other = await httpServer((request, _body, response) => {
    leaked = request.headers.cookie;
    response.writeHead(200, { "content-type": "text/html" }).end(`<iframe src="${ui.origin}/mcp"></iframe>`);
  });
  await page.goto(other);
  assert.equal(await page.frameLocator("iframe").getByText("MCP servers").count(), 0);
  const address = `${ui.origin}/settings/mcp/switch?server=notes`;
  await page.evaluate(
    (to) => fetch(to, { method: "POST", mode: "no-cors", credentials: "include" }).catch(String),
    address,
  );
  assert.match(leaked, /^clawmcp-/);
  const replayed = await fetch(address, { method: "POST", headers: { cookie: leaked, origin: ui.origin } });
  assert.equal(replayed.status, 401);
  assert.equal(file(), COMMENTED);
});

test("a narrow screen needs no scrolling sideways", async (t) => {
  const servers = { ["long".repeat(30)]: testApp("a") };
  const { page } = await openPage(t, { mcp: { servers } }, { viewport: { width: 320, height: 640 } });
  await toolForm(page.getByRole("article"), "show");
  assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 320);
});
