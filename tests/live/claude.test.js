// Which revision the real Claude Code agrees on. It registers a channel only after `initialize`.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { CLAWMCP, peerProgram, scratchHome } from "./support/programs.js";
import { listeningServer } from "./support/servers.js";

/** Runs `claude mcp list`, and gives what it logged of its connection to this server. */
async function connectionTo(home, server) {
  const claude = (...args) => home.run(peerProgram("claude"), "mcp", ...args);
  await claude("add-json", "-s", "user", "openclaw", JSON.stringify(server));
  assert.match((await claude("list")).stdout, /openclaw.*Connected/);
  const logs = fs.globSync(".cache/**/mcp-logs-openclaw/*", { cwd: home.dir });
  const text = logs.map((file) => fs.readFileSync(path.join(home.dir, file), "utf8")).join("");
  const logged = (key) => new RegExp(`${key}\\W+([\\w-]+)`).exec(text)?.[1] ?? text;
  return [logged("protocolEra"), logged("negotiatedProtocolVersion")];
}

for (const [mode, agreed] of [
  ["auto", ["legacy", "2025-11-25"]],
  ["off", ["modern", "2026-07-28"]],
]) {
  const args = ["serve", "--demo", "--claude-channel-mode", mode];

  test(`with the channel ${mode}, it agrees on ${agreed[1]} over stdio`, async () => {
    assert.deepEqual(await connectionTo(scratchHome(), { command: CLAWMCP, args }), agreed);
  });

  test(`with the channel ${mode}, it agrees on ${agreed[1]} over HTTP`, async () => {
    const home = scratchHome();
    const { url, headers, child } = await listeningServer(home, ...args);
    assert.deepEqual(await connectionTo(home, { type: "http", url, headers }), agreed);
    child.kill();
  });
}
