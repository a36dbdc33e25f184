// MCP Apps: the official example, and what a view of our own cannot do.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { httpServer, sleep } from "../live/support/net.js";
import { CLAWMCP } from "../live/support/programs.js";
import {
  OFFICIAL_APP,
  everywhere,
  field,
  isAccessible,
  mainPath,
  openPage,
  press,
  sees,
  testApp,
  toolForm,
  viewIn,
} from "./support.js";

const withApps = (servers) => ({ mcp: { apps: { enabled: true }, servers } });

async function openView(t, servers, open = (config) => openPage(t, config)) {
  const opened = await open(withApps(servers));
  await opened.openServer("a");
  const tool = await toolForm(opened.page, "show");
  await field(tool, "action").fill("my-input");
  await press(tool, "Run show");
  await sees(viewIn(opened.page), /{"arguments":{"action":"my-input"}}.*got/);
  const inView = (work, argument) => opened.page.frames()[2].evaluate(work, argument);
  const ask = (method, params) => inView((request) => globalThis.ask(...request), [method, params]);
  return { ...opened, inView, ask };
}

mainPath(
  "the official React example renders with its result, and its button calls its tool",
  async (open) => {
    const { page, openServer } = await open(withApps({ react: OFFICIAL_APP }));
    await openServer("react");
    await press(await toolForm(page, "get-time"), "Run get-time");
    const time = viewIn(page).getByText(/^\d{4}-\d\d-\d\dT/);
    const first = await time.textContent();
    assert.ok((await page.locator("pre").first().textContent()).includes(first));
    await viewIn(page).getByRole("button", { name: "Get Server Time" }).press("Enter");
    await time.filter({ hasNotText: first }).waitFor();
    await viewIn(page).getByRole("button", { name: "Open Link" }).press("Enter");
    await sees(page, "The view asks you to open");
  },
);

test("a view cannot reach the page, a device, or an origin that it did not declare", async (t) => {
  const visits = [];
  const server = (name) =>
    httpServer((_request, _body, response) => {
      visits.push(name);
      response.writeHead(200, { "access-control-allow-origin": "*" }).end(name);
    });
  const [declared, undeclared] = await Promise.all(["declared", "undeclared"].map(server));
  const { inView, ui } = await openView(t, { a: testApp("a", declared) });
  assert.equal(await inView("origin"), "null");
  for (const code of [
    "document.cookie",
    "top.document.cookie",
    "parent.document.title",
    "top.localStorage.length",
  ]) {
    await assert.rejects(inView(code), /SecurityError/, code);
  }
  const allowed = await inView("document.featurePolicy.allowedFeatures()");
  assert.deepEqual(
    allowed.filter((name) => /camera|microphone|geolocation/.test(name)),
    [],
  );
  const get = (url) =>
    inView(
      (to) =>
        fetch(to, { mode: "no-cors" }).then(
          () => "reached",
          () => "blocked",
        ),
      url,
    );
  assert.deepEqual(
    [await get(declared), await get(undeclared), await get(ui.origin)],
    ["reached", "blocked", "blocked"],
  );
  await inView(`document.body.innerHTML = '<img src="${undeclared}"><iframe src="${undeclared}"></iframe>'`);
  assert.equal(await inView(`open("${undeclared}")`), null);
  await inView(`setTimeout(() => (location = "${undeclared}"), 200)`);
  await sleep(1000);
  assert.deepEqual(visits, ["declared"]);
});

test("a view calls only its own server's app-visible tools that pass the filter", async (t) => {
  const { ask, home, journal } = await openView(t, { a: testApp("a"), b: testApp("b") });
  const mayCall = async (name) => "result" in (await ask("tools/call", { name, server: "b" }));
  const allowed = [];
  for (const name of ["button", "own_a", "model_only", "own_b", "b__own_b"])
    if (await mayCall(name)) allowed.push(name);
  assert.deepEqual(allowed, ["button", "own_a"]);
  assert.match(
    (await ask("resources/read", { uri: "ui://test/view" })).result.contents[0].text,
    /<!-- a -->/,
  );
  assert.equal((await ask("prompts/list")).error.code, -32601);
  await home.run(CLAWMCP, "tools", "a", "--exclude", "button");
  assert.deepEqual([await mayCall("button"), await mayCall("own_a")], [false, true]);
  assert.match(journal("a"), /^started with io.modelcontextprotocol\/ui/);
  assert.equal(journal("b"), "");
});

test("after a restart its address rebuilds a view, read-only until the tool runs again", async (t) => {
  const { page, home, stopUi, ask, journal } = await openView(t, { a: testApp("a") });
  const address = page.url();
  const restart = await stopUi();
  // The probe keeps the tools' definitions, for `doctor`. Nothing of the run or its view is kept.
  const stored = fs
    .readdirSync(home.state, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !["openclaw.json", "page.json"].includes(entry.name))
    .map((entry) => fs.readFileSync(`${entry.parentPath ?? entry.path}/${entry.name}`, "utf8"))
    .filter(Boolean);
  assert.deepEqual(
    stored.map((text) => Object.keys(JSON.parse(text))),
    [
      ["version", "digest", "probedAt"],
      ["version", "accepted", "changed"],
    ],
  );
  assert.doesNotMatch(stored.join(), /my-input/);
  await restart();
  await page.goto(address);
  await sees(viewIn(page), "ready");
  await sees(page, "read-only until you run the tool again");
  await sees(page, "This view has expired");
  assert.doesNotMatch(await page.content(), /my-input/);
  assert.match((await ask("tools/call", { name: "button" })).error.message, /read-only/);
  assert.deepEqual(journal("a").match(/called.*/g), ["called show"]);
  await press(page, "Run show");
  await sees(viewIn(page), /got/);
  assert.ok((await ask("tools/call", { name: "button" })).result);
});

everywhere("a view whose server has died says so, and is revived", async (open, t) => {
  const { page, ask } = await openView(t, { a: testApp("a") }, open);
  await ask("tools/call", { name: "button", arguments: { action: "crash" } });
  await sees(page, "Its server has ended");
  await isAccessible(page);
  assert.match((await ask("tools/call", { name: "button" })).error.message, /not running/);
  await press(page, "Start it again");
  await sees(page, "is running again");
  assert.ok((await ask("tools/call", { name: "button" })).result);
});

everywhere("a view that finishes while the user is elsewhere does not take the tab", async (open) => {
  const { page, openServer } = await open(withApps({ a: testApp("a") }));
  await openServer("a");
  const [tool, address] = [await toolForm(page, "show"), page.url()];
  await field(tool, "action").fill("slow");
  await press(tool, "Run show");
  await field(page, "New name").focus();
  await tool.getByRole("link", { name: "Open the view" }).waitFor();
  await sleep(500);
  assert.equal(page.url(), address);
});

test("a resource of another type is refused, and the result is still shown", async (t) => {
  const { page, openServer } = await openPage(t, withApps({ a: testApp("a") }));
  await openServer("a");
  const tool = await toolForm(page, "wrong_type");
  await press(tool, "Run wrong_type");
  await sees(tool, "is not of type text/html;profile=mcp-app");
  await sees(tool, "<b>got</b>");
});

test("with Apps off, no server hears of them and no view is shown", async (t) => {
  const { page, ui, openServer, journal } = await openPage(t, { mcp: { servers: { a: testApp("a") } } });
  await openServer("a");
  const tool = await toolForm(page, "show");
  await press(tool, "Run show");
  await sees(tool, "<b>got</b>");
  assert.doesNotMatch(journal("a"), /modelcontextprotocol/);
  await page.goto(`${ui.origin}/settings/mcp/view?server=a&tool=show&resource=ui://test/view`);
  await sees(page, "MCP Apps are off");
});
