// The bridge on iMessage, Matrix, Signal and Slack, used as its instructions say.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { CHATS, startChannels } from "./support/channels/index.js";
import { serve } from "./support/client.js";
import { ANSWER } from "./support/gateway.js";
import { eventually, sleep } from "./support/net.js";
import { GUEST } from "./support/telegram.js";

const { gateway, services, chat } = await startChannels();
const bridge = await serve(gateway.home);
await bridge.connected();
after(() => Promise.all([bridge.close(), gateway.stop()]));

const pushOf = (client, text) =>
  eventually(() =>
    client.paramsOf("notifications/claude/channel").find(({ content }) => content.includes(text)),
  );
let serial = 0;

/** Gives the message as the tools name it, its `to`, and its id on its channel. */
async function hear(channel, how) {
  const text = `message ${++serial}.`;
  const id = await chat(channel, text, how);
  const { session_key, message_id, to } = (await pushOf(bridge, text)).meta;
  return { message: { session_key, message_id }, to, id };
}

/** Calls a tool that sends, and gives its answer and what the service saw. */
async function send(channel, tool, args) {
  const text = `answer ${++serial}.`;
  const answer = await bridge.call(tool, { ...args, text });
  assert.equal(services[channel].sent(text).length, 1);
  return { answer, seen: services[channel].sent(text)[0] };
}

for (const [name, { channel, chat: own, how, edits }] of Object.entries(CHATS)) {
  const service = services[channel];

  test(`${name}: a reply, a reaction and an edit reach the writer's chat after a guest has written`, async () => {
    const { message, to } = await hear(channel, how);
    for (let n = 0; n < 2; n++) {
      const sent = await send(channel, "messages_send", { session_key: message.session_key, expect_to: to });
      assert.equal(sent.seen.chat, own);
    }
    await hear(channel, { who: "guest" });
    if (!how?.group) {
      const refusal = await bridge.failure("messages_send", { ...message, expect_to: to, text: "private" });
      assert.match(refusal, /nothing was sent/);
    }
    await bridge.call("messages_react", { ...message, emoji: "👍" });
    assert.equal(service.done.findLast(({ did }) => did === "react").chat, own);
    const { answer, seen } = await send(channel, "messages_reply", message);
    assert.deepEqual([seen.chat, seen.target], [own, undefined]);
    if (!edits) return;
    await bridge.call("messages_edit", { ...message, message_id: answer.result.messageId, text: "edited" });
    assert.equal(service.done.findLast(({ did }) => did === "edit").chat, own);
  });

  if (how?.group) continue;
  test(`${name}: the owner gets the prompt, and only their verdict counts`, async () => {
    const id = `abcd${"abcdefg"[Object.keys(CHATS).indexOf(name)]}`;
    await hear(channel, how);
    await hear(channel, { who: "guest" });
    await bridge.askPermission(id);
    assert.equal((await eventually(() => service.sent(id)[0])).chat, own);
    await chat(channel, `yes ${id}`, { who: "guest" });
    await chat(channel, `no ${id}`, how);
    const verdicts = bridge.paramsOf("notifications/claude/channel/permission");
    assert.deepEqual(
      verdicts.filter(({ request_id }) => request_id === id),
      [{ request_id: id, behavior: "deny" }],
    );
  });
}

test("a quote on Slack names its thread's session, where the next message can be answered", async () => {
  const { message, id } = await hear("slack", { group: true });
  const { answer, seen } = await send("slack", "messages_reply", { ...message, quote: true });
  const inThread = await hear("slack", { group: true, thread: id });
  assert.deepEqual([seen.target, answer.thread_session_key], [id, inThread.message.session_key]);
  assert.equal((await send("slack", "messages_reply", inThread.message)).seen.target, id);
});

test("a quote on Matrix does not pull the next reply into its thread", async () => {
  const { message, id } = await hear("matrix");
  assert.equal((await send("matrix", "messages_reply", { ...message, quote: true })).seen.target, id);
  assert.equal((await send("matrix", "messages_reply", message)).seen.target, undefined);
});

test("the shared conversation has the name of whom it reaches, also for a new bridge", async () => {
  await hear("slack");
  const { message } = await hear("signal", { who: "guest" });
  const fresh = await serve(gateway.home, "--claude-channel-mode", "off");
  assert.equal((await fresh.call("conversation_get", message)).conversation.displayName, "guest");
  assert.equal(
    (await fresh.call("messages_reply", { ...message, text: "hello" })).sent_to.displayName,
    "guest",
  );
  await fresh.close();
});

test("messages that wait behind a busy agent keep their own chats, and --channel shows no other", async () => {
  const confined = await serve(gateway.home, "--channel", "imessage");
  await confined.connected();
  await hear("imessage");
  gateway.telegram.write("OUTSIDE please-run:word");
  const { id } = await eventually(async () => (await bridge.call("permissions_list_open")).approvals[0]);
  assert.deepEqual((await confined.call("permissions_list_open")).approvals, []);
  services.imessage.write("waited");
  await sleep(3000);
  const answers = gateway.telegram.sent(ANSWER).length;
  gateway.telegram.write("OUTSIDE too", { from: GUEST });
  await sleep(3000);
  await bridge.call("permissions_respond", { kind: "exec", id, decision: "allow-once" });
  await eventually(() => gateway.telegram.sent(ANSWER).length === answers + 2);
  const { session_key, message_id } = (await pushOf(confined, "waited")).meta;
  await confined.call("messages_reply", { session_key, message_id, text: "for the one who waited" });
  assert.equal(services.imessage.sent("for the one who waited")[0].chat, "owner");
  const read = await confined.call("messages_read", { session_key, limit: 200 });
  const seen = JSON.stringify([await confined.events(), read, await confined.call("conversations_list")]);
  assert.doesNotMatch(seen, /OUTSIDE|telegram/);
  await confined.close();
});
