// The real Claude Code, Codex and Gemini CLI, before `setup`, after it, and after `--undo`.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { CLAWMCP, peerProgram } from "./support/programs.js";

const gateway = await Gateway.start();
const { home } = gateway;
after(() => gateway.stop());
home.env.PATH = `${path.dirname(peerProgram("claude"))}:${home.env.PATH}`;
home.env.GEMINI_CLI_TRUST_WORKSPACE = "true";

const FILES = [
  ".claude.json",
  ".claude/settings.json",
  ".codex/config.toml",
  ".codex/hooks.json",
  ".gemini/settings.json",
];
const texts = () =>
  FILES.map((name) => path.join(home.dir, name)).map(
    (file) => fs.existsSync(file) && fs.readFileSync(file, "utf8"),
  );

async function succeeds(program, ...args) {
  const { code, stdout, stderr } = await home.run(program, ...args);
  assert.equal(code, 0, stdout + stderr);
  return stdout + stderr;
}
const mcp = (client, ...args) => succeeds(peerProgram(client), "mcp", ...args);
const setup = (...flags) => succeeds(CLAWMCP, "setup", ...flags);

test("undo gives back the files that the clients wrote themselves", async () => {
  await mcp("claude", "add", "chat", "--", "openclaw", "mcp", "serve", "--claude-channel-mode", "off");
  await mcp("codex", "add", "chat", "--", "openclaw", "mcp", "serve", "--verbose");
  await mcp("gemini", "add", "--scope", "user", "theirs", "true");
  const before = texts();
  await setup("--yes", "--hub", "--hooks");
  assert.ok(texts().every((text, index) => text !== before[index]));
  await setup("--undo", "--yes");
  assert.deepEqual(texts(), before);
});

test("each client lists the bridge and the hub, and the checklist passes", async () => {
  await setup("--yes", "--hub", "--hooks");
  for (const [client, bridge, works] of [
    ["claude", "chat", "Connected"],
    ["codex", "chat", "enabled"],
    ["gemini", "openclaw", "Connected"],
  ]) {
    const listed = await mcp(client, "list");
    assert.match(listed, new RegExp(`^\\W*${bridge}\\b.*${CLAWMCP} +serve.*${works}`, "m"));
    assert.match(listed, new RegExp(`^\\W*clawmcp\\b.*${works}`, "m"));
  }
  assert.match(await setup("--check"), /^ok +Owner's chat found: .* on telegram$/m);
  assert.match(await setup("--yes", "--hub", "--hooks"), /Nothing needs to change/);
});

test("undo still works after the clients have written to their files", async () => {
  await mcp("claude", "add", "--scope", "user", "later", "--", "true");
  await mcp("codex", "add", "later", "--", "true");
  await setup("--undo", "--yes");
  assert.ok(!texts().join().includes(CLAWMCP), texts().join());
  assert.match(await mcp("codex", "list"), /chat +openclaw +mcp serve --verbose[^]*later/);
  assert.match(await mcp("claude", "get", "later"), /true/);
});
