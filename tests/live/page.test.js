// The settings page's screen of the bridge, on a real Gateway.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { eventually, sleep } from "./support/net.js";
import { pageClient, wordsOf } from "./support/page.js";
import { CLAWMCP } from "./support/programs.js";
import { OWNER } from "./support/telegram.js";

const gateway = await Gateway.start();
after(() => gateway.stop());
const { home, telegram } = gateway;
const { post } = await pageClient(home);
const look = () => sleep(500).then(() => post("follow", { page: "/settings/mcp/bridge" }));

test("after setup the checklist passes, and the test message reaches the owner", async () => {
  await gateway.chat("hello");
  await home.run(CLAWMCP, "setup", "--yes", "--client", "claude");
  assert.match(wordsOf(await post("bridge/check")), /The bridge is healthy.*Claude Code starts/s);
  assert.match(await post("bridge/test"), /Sent to .* on telegram/);
  assert.equal(Number(telegram.sent("test message from clawmcp")[0].chat_id), OWNER);
});

test("the agent's approval shows, and Allow lets the command run", async () => {
  await look();
  telegram.write("please-run:frompage");
  const [, id] = await eventually(async () =>
    /echo frompage.*bridge\/allow\?id=([\w-]+)/s.exec(await look()),
  );
  assert.match(await gateway.answered(() => post(`bridge/allow?id=${id}`)), /Allowed once/);
  assert.match(gateway.modelRequests.at(-1), /"role":"tool"[^}]*frompage/);
  assert.match(await look(), /waiting for nothing/);
  assert.match(await post(`bridge/deny?id=${id}`), /answered elsewhere, or has expired/);
});
