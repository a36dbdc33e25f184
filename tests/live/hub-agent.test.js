// The real OpenClaw's agent as a client of the shared hub, and its owner as the judge of held calls.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { logIn } from "./support/browser.js";
import { McpClient } from "./support/client.js";
import { Gateway } from "./support/gateway.js";
import { startKeyring } from "./support/keyring.js";
import { eventually } from "./support/net.js";
import { BEHIND_THE_LOGIN, oauthServer } from "./support/oauth-server.js";
import { CLAWMCP, OPENCLAW, homeIn } from "./support/programs.js";
import { MEMORY, everythingBehindAProxy } from "./support/servers.js";
import { OWNER } from "./support/telegram.js";

const servers = {
  docs: { url: (await oauthServer()).url, transport: "streamable-http", auth: "oauth" },
  booking: { command: process.execPath, args: [path.join(import.meta.dirname, "support/booking-server.js")] },
  // It takes longer to start than OpenClaw waits by default.
  memory: {
    command: "sh",
    args: ["-c", `echo >> "$HOME/starts"; sleep 2; MEMORY_FILE_PATH="$HOME/memory" exec ${MEMORY}`],
  },
};
const gateway = await Gateway.start({ configure: (config) => void (config.mcp = { servers }) });
// Only the user's shell knows the way to the keyring. The Gateway does not.
const shell = homeIn(gateway.home.dir);
Object.assign(shell.env, await startKeyring(shell));
after(() => Promise.all([gateway.stop(), shell.run(CLAWMCP, "hub", "stop")]));

async function clawmcp(...args) {
  const { code, stdout, stderr } = await shell.run(CLAWMCP, ...args);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}
async function resultOf(order, user) {
  await gateway.chat(`${order}.${user}`, { from: user });
  return JSON.parse(gateway.modelRequests.at(-1)).messages.findLast(({ role }) => role === "tool").content;
}
const original = fs.readFileSync(shell.configFile, "utf8");

test("the agent calls a tool whose login is in the keyring, from two chats, and sees each tool once", async () => {
  await logIn(shell, CLAWMCP, "login", "docs", "--store", "keyring");
  await clawmcp("hub", "openclaw");
  await eventually(() => /reload applied.*mcp/.test(gateway.log), 60_000);
  for (const user of [OWNER, OWNER + 1]) {
    assert.match(await resultOf("please-call:hub__docs__t", user), new RegExp(BEHIND_THE_LOGIN));
    const found = await resultOf("please-search:read_graph", user);
    assert.deepEqual(found.match(/(?<="name": ")\w+__read_graph/g), ["hub__memory__read_graph"], found);
  }
  assert.equal(fs.readFileSync(path.join(shell.dir, "starts"), "utf8"), "\n");
  assert.equal((await clawmcp("hub", "log")).match(/docs t {2}ok/g).length, 2);
  assert.doesNotMatch(await clawmcp("doctor"), /warning/);
});

test("the hub that the agent started takes a shell's call through that shell's proxy", async () => {
  const { entry, variables } = await everythingBehindAProxy();
  const proxied = homeIn(shell.dir);
  Object.assign(proxied.env, variables);
  await clawmcp("set", "far", JSON.stringify(entry));
  const { stdout, stderr } = await proxied.run(CLAWMCP, "call", "far", "get-env");
  assert.match(stdout, /PORT/, stderr);
  assert.match(await clawmcp("hub", "status"), /far +ready/);
  await clawmcp("unset", "far");
});

test("a held call runs when the owner says yes in their chat", async () => {
  const client = await new McpClient().start(shell, "hub", "--shared", "--confirm", "create_*");
  const calling = client.call("memory__create_entities", {
    entities: [{ name: "held", entityType: "t", observations: [] }],
  });
  const { text } = await eventually(() => gateway.telegram.sent("memory__create_entities")[0], 60_000);
  gateway.telegram.write(`yes ${/Reply \S*?(?:yes )?([a-z]{5})(?:"|&quot;)/.exec(text)[1]}`);
  assert.equal((await calling).entities[0].name, "held");
  await client.close();
});

test("Allow for an hour spares the next call of that tool", async () => {
  const client = await new McpClient().start(shell, "hub", "--shared", "--confirm", "search_*");
  const calling = client.call("memory__search_nodes", { query: "held" });
  gateway.telegram.tap(
    await eventually(() => gateway.telegram.sent("memory__search_nodes")[0]),
    "for an hour",
  );
  await calling;
  await client.call("memory__search_nodes", { query: "other" });
  assert.equal(gateway.telegram.sent("memory__search_nodes").length, 1);
  await client.close();
});

test("with --ask-owner, a server's question to the agent is answered from the owner's chat", async () => {
  const entry = JSON.parse(fs.readFileSync(shell.configFile, "utf8")).mcp.servers.hub;
  const reloads = gateway.log.match(/reload applied.*mcp/g).length;
  await clawmcp("set", "hub", JSON.stringify({ ...entry, args: [...entry.args, "--ask-owner"] }));
  await eventually(() => gateway.log.match(/reload applied.*mcp/g).length > reloads, 60_000);
  const result = resultOf("please-call:hub__booking__book", OWNER + 2);
  gateway.telegram.tap(await eventually(() => gateway.telegram.sent("Which room")[0]), "garden");
  assert.match(await result, /booked the garden/);
});

test("OpenClaw accepts the changed config, and undo gives back the first", async () => {
  assert.equal((await shell.run(OPENCLAW, "config", "validate")).code, 0);
  await clawmcp("hub", "openclaw", "--undo");
  assert.equal(fs.readFileSync(shell.configFile, "utf8"), original);
});
