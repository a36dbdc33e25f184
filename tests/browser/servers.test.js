// Finding, adding, mending, renaming and removing servers.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { logIn } from "../live/support/browser.js";
import { eventually, httpServer } from "../live/support/net.js";
import { oauthServer } from "../live/support/oauth-server.js";
import { CLAWMCP } from "../live/support/programs.js";
import { mutualTls } from "../live/support/servers.js";
import {
  choose,
  everywhere,
  field,
  follow,
  hasFocus,
  isAccessible,
  isInView,
  mainPath,
  openPage,
  press,
  reload,
  sees,
  testApp,
  tick,
  toolForm,
  toolServer,
  type,
  unfold,
} from "./support.js";

const SECRET = "hush-hush-hush";
const withServers = (servers) => ({ mcp: { servers } });
const cards = (page) => page.locator("#cards dd").allTextContents();
const commandLine = ({ command, args }) => [command, ...args].map((word) => `'${word}'`).join(" ");

async function add(page, pasted) {
  await type(field(page, "Paste it here"), pasted);
  await press(page, "Add server");
}

mainPath("one of 40 servers is found, mended, removed and put back", async (open) => {
  const many = Array.from({ length: 38 }, (_, n) => [`idle-${n}`, { command: "true", enabled: n % 2 === 0 }]);
  const broken = { ...toolServer(), command: "/No/such/node", env: { API_TOKEN: SECRET } };
  const { page, row, servers, openServer } = await open(
    withServers({ ...Object.fromEntries(many), broken, good: toolServer() }),
  );
  assert.deepEqual(await cards(page), ["40", "21", "0", "0", "1"]);
  await isAccessible(page);
  await type(page.getByLabel("Search the servers"), "TOOL-server");
  await sees(page, "2 of 40 shown");
  await follow(page, "Show the 1 broken");
  await sees(page, "1 of 40 shown");
  assert.match(await row("broken").locator(".notice").innerText(), /\/No\/such\/node/);
  assert.equal(await page.getByRole("article").count(), 1);

  await openServer("broken");
  assert.doesNotMatch(await page.content(), /hush/);
  await type(field(page, "Command"), process.execPath);
  await tick(field(page, "Probe it after saving"));
  await press(page, "Save");
  await sees(page, "works, and has 5 tools");
  await isInView(page.getByText("works, and has 5 tools"));
  assert.ok(await hasFocus(page.getByRole("button", { name: "Save", exact: true })));
  const mended = { ...broken, command: process.execPath };
  assert.deepEqual(servers().broken, mended);
  await isAccessible(page);

  await press(page, "Remove this server");
  await sees(page, "Removed broken.");
  assert.equal(servers().broken, undefined);
  await eventually(() => hasFocus(page.getByRole("button", { name: "Undo" })), 5000);
  await press(page, "Undo");
  await sees(page, "Put broken back.");
  assert.deepEqual(servers().broken, mended);
});

everywhere("probes outlive other actions, say their age, and count as the shell does", async (open) => {
  const crash = { command: "sh", args: ["-c", "echo no luck >&2; exit 3"] };
  const good = { ...toolServer(), toolFilter: { exclude: ["make"] } };
  const { page, row, shell, openServer } = await open(
    withServers({ good, crash, other: { command: "true", enabled: false } }),
  );
  await press(page, "Probe all");
  await sees(row("good"), "4 of 5 tools, probed just now");
  await sees(row("crash").locator(".row"), "no luck");
  await tick(row("other").getByRole("switch"));
  await sees(row("other"), /^Enabled ./);
  assert.ok(await hasFocus(row("other").getByRole("switch")));
  await page.clock.install({ time: Date.now() + 5 * 60_000 });
  await reload(page);
  await sees(row("good"), "4 of 5 tools, probed 5 minutes ago");
  assert.equal((await cards(page)).at(-1), "1");
  assert.equal(JSON.parse((await shell("probe", "good", "--json")).stdout).servers.good.tools, 4);
  await isAccessible(page);
  await openServer("good");
  await sees(page, "4 of 5 tools");
  await shell("configure", "good", "--timeout", "9");
  await sees(page, "Not probed");
});

test("a form keeps a kind of login that is not known here", async (t) => {
  const entry = { url: "https://a.test/mcp", auth: "future" };
  const { page, servers, openServer } = await openPage(t, withServers({ web: entry }));
  await openServer("web");
  await type(field(page, "Headers"), "X-Team: red");
  await press(page, "Save");
  await sees(page, "Saved the settings of web.");
  assert.deepEqual(servers().web, { ...entry, headers: { "X-Team": "red" } });
});

test("a server stops being broken when its missing variable is set elsewhere", async (t) => {
  const { page, home } = await openPage(
    t,
    withServers({ keyed: { command: "true", env: { A: "${MY_KEY}" } } }),
  );
  assert.equal((await cards(page)).at(-1), "1");
  fs.writeFileSync(`${home.state}/.env`, "MY_KEY=hush\n");
  await eventually(async () => (await cards(page)).at(-1) === "0");
});

test("40 probed servers take less than 4,000 pixels", async (t) => {
  const servers = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`server-${n}`, toolServer()]));
  const { page } = await openPage(t, withServers(servers));
  await press(page, "Probe all");
  await eventually(async () => (await page.locator(".tag.working").count()) === 40);
  const { height } = await page.locator("#servers").boundingBox();
  assert.ok(height < 4000, `${height}`);
});

mainPath("Add takes a command with its variables, a URL and a README's JSON", async (open) => {
  const { page, servers } = await open();
  await add(page, `export API_TOKEN="${SECRET}"\n${commandLine(toolServer())}`);
  await sees(page, "Added tool.");
  await isInView(page.getByText("Added tool."));
  assert.deepEqual(servers().tool.env, { API_TOKEN: SECRET });
  assert.equal(await field(page, "Paste it here").inputValue(), "");

  await add(page, '{"mcpServers": {"one": {"command": oops}}}');
  await press(page, "Go there");
  assert.equal(await field(page, "Paste it here").evaluate((area) => area.value[area.selectionStart]), "o");
  await add(
    page,
    "```json\n" +
      JSON.stringify({ mcpServers: { one: toolServer(), two: { command: "no-such-program" } } }) +
      "\n```",
  );
  await sees(page, "Added one.");
  await sees(page, 'the probe of "two" failed, so nothing was saved');
  await isInView(page.getByRole("alert"));

  await tick(field(page, "Check that it works"));
  await add(page, "https://mcp.example.com/mcp");
  await sees(page, "Its transport is taken to be streamable-http");
  assert.deepEqual(servers().example, { url: "https://mcp.example.com/mcp", transport: "streamable-http" });
  assert.deepEqual(Object.keys(servers()), ["tool", "one", "example"]);
});

everywhere("Add waits for a slow first start, even through a reload", async (open) => {
  const { page, row, journal } = await open();
  await type(field(page, "Name"), "slow");
  await add(page, commandLine(toolServer("7")));
  await sees(page, "A first start may take some minutes");
  await isInView(page.locator(".busy"));
  await eventually(() => journal() === "started\n");
  await reload(page);
  await sees(row("slow"), "5 tools, probed");
  assert.equal(journal(), "started\nended in good order\n");
});

everywhere("an HTTPS server's certificate is explained, and its settings mend that", async (open) => {
  const [provider, { page, home, servers, openServer }] = await Promise.all([oauthServer(), open()]);
  const { port, file } = await mutualTls(Number(new URL(provider.url).port), home.dir);
  provider.access = SECRET;
  await unfold(page, "Or fill in its fields");
  await type(field(page, "Name"), "web");
  if (page.viewportSize().width > 400) await page.getByLabel("a web address").check();
  else await tick(page.getByLabel("a web address"));
  await type(field(page, "URL"), `https://127.0.0.1:${port}/mcp`);
  await type(field(page, "Headers"), `Bearer ${SECRET}`);
  await press(page, "Add server");
  assert.doesNotMatch(await page.getByRole("alert").innerText(), /hush/);
  await type(field(page, "Headers"), `Authorization: Bearer ${SECRET}`);
  await press(page, "Add server");
  await sees(page.getByRole("alert"), /certificate/);
  await unfold(page, "More settings");
  await choose(field(page, "Check its certificate"), "false");
  await type(field(page, "Client certificate"), file("client.pem"));
  await type(field(page, "Client key"), file("client.key"));
  await press(page, "Add server");
  await sees(page, "It speaks streamable-http.");

  await openServer("web");
  await press(await toolForm(page, "t"), "Run t");
  await sees(page, "words from behind the login");
  await type(field(page, "URL"), "https://elsewhere.example/mcp");
  await press(page, "Save");
  await sees(page, "a saved secret is not sent to a new one");
  assert.match(servers().web.url, /127/);
  await type(field(page, "Headers"), "Authorization: Bearer another-one");
  await press(page, "Save");
  await sees(page, /^Saved the /);
  assert.deepEqual(
    [servers().web.url, servers().web.headers],
    ["https://elsewhere.example/mcp", { Authorization: "Bearer another-one" }],
  );
  assert.doesNotMatch(await field(page, "Headers").inputValue(), /another/);
});

everywhere(
  "a renamed server keeps its secret, comments, grants, mark and unsaved input, until that is undone",
  async (open) => {
    const text = `{mcp: {servers: {\n  // Mine\n  notes: {command: "true", env: {API_TOKEN: "${SECRET}"}}, // Keep\n  taken: {command: "true"},\n}}}`;
    const { page, home, file, row, shell, openServer } = await open(text);
    await shell("hub", "token", "add", "laptop", "--server", "notes");
    await shell("hub", "share", "notes");
    const shared = () => JSON.parse(fs.readFileSync(`${home.state}/clawmcp/hub/settings.json`)).shared;
    await openServer("notes");
    await type(field(page, "Working folder"), "/unsaved");
    await type(field(page, "New name"), "taken");
    await press(page, "Rename");
    await sees(page, "Choose another name");
    await type(field(page, "New name"), "diary");
    await press(page, "Rename");
    await sees(page, "Renamed notes to diary.");
    assert.equal(file(), text.replace("notes", "diary"));
    assert.match((await shell("hub", "token", "list")).stdout, /servers: diary/);
    assert.deepEqual(shared(), ["diary"]);
    assert.equal(await field(page, "Working folder").inputValue(), "/unsaved");
    await isAccessible(page);
    await press(page, "Undo");
    await page.getByRole("heading", { name: "notes" }).waitFor();
    assert.equal(file(), text);

    await press(page, "Remove this server");
    await sees(page, "Removed notes.");
    assert.deepEqual(shared() ?? [], []);
    await press(page, "Undo");
    await row("notes").waitFor();
    assert.deepEqual(shared(), ["notes"]);
    assert.match((await shell("hub", "token", "list")).stdout, /servers: notes/);
  },
);

everywhere(
  "a login's row follows the page and the shell, and the login survives a rename and an undone removal",
  async (open) => {
    const { url } = await oauthServer();
    const { page, home, row, shell, openServer } = await open(
      withServers({ web: { url, transport: "streamable-http", auth: "oauth" } }),
    );
    await sees(row("web"), "Needs a login");
    await press(row("web"), "Log in");
    await sees(row("web"), "Continue to the provider");
    await isAccessible(page);
    await fetch(
      await row("web").getByRole("link", { name: "Continue to the provider" }).getAttribute("href"),
    );
    await sees(row("web"), "OAuth, logged in (file)");
    await shell("logout", "web");
    await sees(row("web"), "OAuth, not logged in");
    await logIn(home, CLAWMCP, "login", "web");
    await sees(row("web"), "OAuth, logged in (file)");

    await openServer("web");
    await type(field(page, "New name"), "site");
    await press(page, "Rename");
    await sees(page, "Renamed web to site.");
    await press(page, "Remove this server");
    await sees(page, "Removed site.");
    const stored = fs.readdirSync(`${home.state}/clawmcp/logins`).filter((name) => !name.endsWith(".lock"));
    assert.deepEqual(stored, []);
    await press(page, "Undo");
    await press(row("site"), "Probe");
    await sees(row("site"), "1 tool, probed");
    await press(row("site"), "Log out");
    await sees(row("site"), "OAuth, not logged in");
  },
);

test("a server named with markup is added, probed, filtered and run, and stays text", async (t) => {
  const name = "<img src=x onerror=alert(1)>";
  const { page, home, servers, journal, openServer } = await openPage(t);
  await sees(page, "No servers yet");
  await unfold(page, "Or fill in its fields");
  await type(field(page, "Name"), name);
  await type(field(page, "Command"), testApp("a").command);
  await type(field(page, "Arguments"), testApp("a").args.join("\n"));
  await press(page, "Add server");
  await sees(page, `Added ${name}.`);
  await openServer(name);
  assert.equal(journal("a"), "started with \n");

  const copied = await page.locator("#commands code").first().textContent();
  assert.match((await home.run("sh", "-c", copied.replace("clawmcp", CLAWMCP))).stdout, /app-server/);

  const tool = await toolForm(page, "model_only");
  await sees(tool, "<script>alert(2)</script>");
  await type(field(tool, "action"), "7");
  await type(field(tool, "count"), "7");
  await choose(field(tool, "loud"), "true");
  await press(tool, "Run model_only");
  await sees(tool, '<b>got</b> {"action":"7","count":7,"loud":true}');

  for (const unwanted of ["show", "wrong_type", "model_only"])
    await page.getByLabel(`Include ${unwanted}`).uncheck();
  await press(page, "Save the ticked tools");
  await sees(page, "Only button, own_a");
  assert.deepEqual(servers()[name].toolFilter, { include: ["button", "own_a"] });
  await press(tool, "Run model_only");
  await sees(tool, "offers no tool named model_only");
  assert.equal(await page.locator("main img, main script, main b").count(), 0);
});

test("a page on another local port can neither frame it nor change anything", async (t) => {
  const { page, ui, file } = await openPage(t, withServers({ notes: { command: "true" } }));
  const before = file();
  assert.doesNotMatch(page.url(), /token|key/);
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
  assert.equal(file(), before);
});

test("a long name needs no scrolling sideways at 320 pixels, and the dark colours pass axe", async (t) => {
  const [name, size] = ["long".repeat(30), { viewport: { width: 320, height: 640 }, colorScheme: "dark" }];
  const { page, openServer } = await openPage(t, withServers({ [name]: toolServer(), bad: {} }), {
    browser: "chromium",
    size,
  });
  await isAccessible(page);
  await openServer(name);
  await toolForm(page, "ship");
  await isAccessible(page);
});
