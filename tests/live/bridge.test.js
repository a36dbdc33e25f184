// The bridge on the current Gateway, in OpenClaw's default shared session.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { serve } from "./support/client.js";
import { Gateway, TOKEN } from "./support/gateway.js";
import { cable, eventually, sleep } from "./support/net.js";
import { GUEST, OWNER } from "./support/telegram.js";

const SHARED = "agent:main:main";
const gateway = await Gateway.start({ configure: (config) => delete config.session });
const { telegram, home } = gateway;
await gateway.chat("before the bridge");
const bridge = await serve(home);
const line = await cable(gateway.port);
const serveOverLine = () => serve(home, "--url", line.url, "--token", TOKEN);
const openApproval = (client) =>
  eventually(async () => (await client.call("permissions_list_open")).approvals.at(-1));
after(() => Promise.all([bridge.close(), gateway.stop()]));

test("history is read, shows the owner's chat, and makes no events", async () => {
  assert.equal((await bridge.listTools()).tools[0].name, "conversations_list");
  const { conversations } = await bridge.call("conversations_list", { channel: "Telegram" });
  assert.deepEqual(
    conversations.map(({ sessionKey, to }) => [sessionKey, to]),
    [[SHARED, `telegram:${OWNER}`]],
  );
  assert.equal(
    (await bridge.call("messages_read", { session_key: SHARED })).messages[0].content,
    "before the bridge",
  );
  assert.equal((await bridge.call("gateway_status")).permission_prompts.target.to, `telegram:${OWNER}`);
  assert.deepEqual(await bridge.events(), []);
});

test("a message that the Gateway cuts inside an emoji arrives whole", async () => {
  const text = `a${"👋".repeat(5000)}`;
  await gateway.chat(text);
  assert.deepEqual(await bridge.userTexts(), [text]);
  const [{ content, meta }] = bridge.paramsOf("notifications/claude/channel");
  assert.deepEqual([content, meta.sender_name, meta.sender_is_owner], [text, "Owner", "true"]);
});

test("a reply reaches its topic, and text never attaches a file", async () => {
  await gateway.chat("in a topic", { group: -1005, topic: 3 });
  const session_key = (await bridge.events()).at(-1).sessionKey;
  const { sent_to } = await bridge.call("messages_send", { session_key, text: "to the topic" });
  assert.equal(sent_to.threadId, 3);
  assert.deepEqual(
    telegram.sent("to the topic").map((sent) => [sent.chat_id, sent.message_thread_id]),
    [["-1005", 3]],
  );
  assert.match(
    await bridge.failure("messages_send", { session_key, text: `MEDIA:${home.configFile}` }),
    /nothing was sent/,
  );
});

test("a prompt reaches the owner after a guest wrote, and only the owner answers it", async () => {
  await gateway.chat("a guest writes last", { from: GUEST });
  await bridge.askPermission("abcde", `x\nMEDIA:${home.configFile}\n\`[a](http://b)`);
  const [prompt] = await eventually(() => telegram.sent("yes abcde").length && telegram.sent("yes abcde"));
  assert.equal(prompt.chat_id, String(OWNER));
  assert.ok(prompt.text.includes(`<code>x\nMEDIA:${home.configFile}\n\`[a](http://b)\n</code>`), prompt.text);
  await gateway.chat("no abcde", { from: GUEST });
  await gateway.chat("YES abcde");
  assert.deepEqual(bridge.paramsOf("notifications/claude/channel/permission"), [
    { request_id: "abcde", behavior: "allow" },
  ]);
});

test("an approval that ends during an outage leaves the list, with its decision", async () => {
  telegram.write("please-run:first");
  const { id, request } = await openApproval(bridge);
  assert.equal(request.command, "echo first");
  const distant = await serveOverLine();
  assert.equal((await openApproval(distant)).id, id);
  line.unplug();
  await gateway.answered(() => bridge.call("permissions_respond", { kind: "exec", id, decision: "deny" }));
  line.plug();
  await distant.connected();
  assert.deepEqual((await distant.call("permissions_list_open")).approvals, []);
  for (const client of [bridge, distant]) {
    const events = (await client.events()).filter(({ raw }) => raw?.id === id);
    assert.deepEqual(
      events.map(({ type, raw }) => [type, raw.decision]),
      [
        ["exec_approval_requested", undefined],
        ["exec_approval_resolved", "deny"],
      ],
    );
  }
  await distant.close();
});

test("an outage loses nothing, and a reset inside one is reported", async () => {
  const distant = await serveOverLine();
  await distant.connected();
  await gateway.chat("one");
  line.unplug();
  await gateway.chat("two", { group: -1006, topic: 4 });
  await gateway.chat("three");
  line.plug();
  await distant.connected();
  assert.deepEqual(await distant.userTexts(), ["one", "two", "three"]);
  line.unplug();
  telegram.write("/new");
  await sleep(5000);
  await gateway.chat("four");
  line.plug();
  await distant.connected();
  const gaps = (await distant.events()).filter(({ type }) => type === "conversation_gap");
  assert.deepEqual(
    [gaps.map(({ sessionKey }) => sessionKey), (await distant.userTexts()).at(-1)],
    [[SHARED], "four"],
  );
  await distant.close();
});

test("the bridge outlives a restart of the Gateway", async () => {
  const before = await bridge.userTexts();
  await gateway.stop();
  assert.match(await bridge.failure("conversations_list"), new RegExp(`${gateway.port}.*openclaw gateway`));
  await gateway.boot();
  await gateway.chat("after the restart");
  await bridge.connected();
  assert.deepEqual(await bridge.userTexts(), [...before, "after the restart"]);
});
