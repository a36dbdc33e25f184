// The bridge on an older Gateway, which pages nothing and marks no owner.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { serve } from "./support/client.js";
import { Gateway, TOKEN, directChat } from "./support/gateway.js";
import { cable, eventually } from "./support/net.js";
import { OLDER_OPENCLAW } from "./support/programs.js";
import { GUEST, OWNER } from "./support/telegram.js";

const gateway = await Gateway.start({ program: OLDER_OPENCLAW });
await gateway.chat("before the bridge");
const line = await cable(gateway.port);
const session_key = directChat(OWNER);
const bridge = await serve(
  gateway.home,
  "--url",
  line.url,
  "--token",
  TOKEN,
  "--permission-chat",
  session_key,
);
after(() => Promise.all([bridge.close(), gateway.stop()]));

test("messages of any age are found, and an outage loses none", async () => {
  assert.equal((await bridge.call("gateway_status")).protocol, 3);
  const [oldest] = (await bridge.call("messages_read", { session_key })).messages;
  const long = "x".repeat(9000);
  await gateway.chat(long);
  line.unplug();
  await gateway.chat("missed", { from: GUEST });
  line.plug();
  await bridge.connected();
  assert.deepEqual(await bridge.userTexts(), [long, "missed"]);
  const found = await bridge.call("attachments_fetch", {
    session_key,
    message_id: oldest.__openclaw.id,
    limit: 1,
  });
  assert.deepEqual(found.message, oldest);
});

test("a verdict counts from the named chat alone", async () => {
  await bridge.askPermission("abcde");
  await eventually(() => gateway.telegram.sent("yes abcde").length);
  await gateway.chat("yes abcde", { from: GUEST });
  await gateway.chat("no abcde");
  assert.deepEqual(bridge.paramsOf("notifications/claude/channel/permission"), [
    { request_id: "abcde", behavior: "deny" },
  ]);
});

test("an approval comes by broadcast and is resolved", async () => {
  gateway.telegram.write("please-run:older");
  const { id } = await eventually(async () => (await bridge.call("permissions_list_open")).approvals[0]);
  await bridge.call("permissions_respond", { kind: "exec", id, decision: "deny" });
  assert.deepEqual((await bridge.call("permissions_list_open")).approvals, []);
});
