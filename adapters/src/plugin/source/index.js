// clawmcp's plugin for the OpenClaw Gateway. `clawmcp setup` writes this folder, and `clawmcp setup --undo` removes it.
//
// It offers each message in a chat that has an open question to the clawmcp processes that asked there. They decide
// whether it is the owner's answer. It has no method that puts a message in, so no client can forge one.
import { Offers } from "./offers.js";
import { SeenFile } from "./seen.js";

/** The namespace of our buttons' values. */
const BUTTONS = "clawmcp";
const BUTTON_VALUE = /clawmcp:[a-z]{5}:[0-9a-f]{16}/;
const CHANNELS_WITH_BUTTONS = ["telegram", "slack", "discord"];
const MAX_REMEMBERED = 64;
const COMMANDS = {
  away: "Send what your coding sessions wait for, from now on",
  back: "Leave your coding sessions' prompts at the desk again",
  desk: "List your coding sessions, and what each waits for",
};

/**
 * The parts of OpenClaw's plugin API that are used here.
 * @typedef {{ channelId?: string, accountId?: string, conversationId?: string }} HookContext
 * @typedef {{ messageId?: string, media?: { transcribed?: boolean }[], mediaStagingPending?: boolean }} Received
 * @typedef {{ to: string, content?: string, success?: boolean, messageId?: string }} Sent
 * @typedef {object} Inbound
 * @property {string} [channel]
 * @property {string} [senderId]
 * @property {string} [sessionKey]
 * @property {string} [messageId]
 * @property {string} [replyToId]
 * @property {string} [content]
 * @property {string} [body]
 * @property {boolean} [isGroup]
 * @property {number} [timestamp]
 * @typedef {object} Tap
 * @property {string} [accountId]
 * @property {string} [conversationId]
 * @property {string} [senderId]
 * @property {{ data: string }} [callback] On Telegram.
 * @property {{ data: string }} [interaction] On Slack and Discord.
 * @typedef {object} Call
 * @property {Record<string, unknown>} params
 * @property {{ connId?: string, connectionSignal?: AbortSignal } | null} client
 * @property {(ok: boolean, payload?: unknown, error?: { code: string, message: string }) => void} respond
 * @typedef {object} Command
 * @property {string} name
 * @property {string} description
 * @property {(context: { channel: string, senderId?: string }) => Promise<{ text: string }>} handler
 * @typedef {object} Runtime
 * @property {{ current(): { commands?: { ownerAllowFrom?: unknown[] } } }} config
 * @property {{ resolveStateDir(): string }} state
 * @typedef {object} Api
 * @property {(command: Command) => void} registerCommand
 * @property {string} registrationMode
 * @property {Runtime} runtime
 * @property {{ warn(text: string): void }} logger
 * @property {((name: "before_dispatch", hook: (event: Inbound, context: HookContext) => unknown) => void)
 *   & ((name: "message_received", hook: (event: Received) => void) => void)
 *   & ((name: "message_sent", hook: (event: Sent, context: HookContext) => void) => void)} on
 * @property {(name: string, handler: (call: Call) => void, options: { scope: string }) => void} registerGatewayMethod
 * @property {(registration: { channel: string, namespace: string, handler: (tap: Tap) => unknown }) => void} registerInteractiveHandler
 */

/**
 * @param {string[]} list
 * @param {string} item
 */
function remember(list, item) {
  list.push(item);
  if (list.length > MAX_REMEMBERED) list.shift();
}

/** @param {Api} api */
function register(api) {
  // OpenClaw also loads plugins only to describe them.
  if (api.registrationMode !== "full") return;
  const offers = new Offers(
    () => (api.runtime.config.current().commands?.ownerAllowFrom ?? []).map(String),
    new SeenFile(api.runtime.state.resolveStateDir(), (text) => api.logger.warn(text)),
  );
  /** @type {string[]} The messages whose text only stands for a photo or a recording. */
  const withMedia = [];
  /** @type {string[]} The questions that a tap has answered. */
  const tapped = [];

  api.registerGatewayMethod(
    "clawmcp.offers",
    ({ params, client, respond }) => {
      const answer = (/** @type {unknown[]} */ list) => respond(true, { offers: list });
      const refusal = offers.listen(client?.connId, params, answer, client?.connectionSignal);
      if (refusal) respond(false, undefined, { code: "INVALID_REQUEST", message: refusal });
    },
    { scope: "operator.write" },
  );
  api.registerGatewayMethod(
    "clawmcp.decide",
    ({ params, client, respond }) => {
      if (typeof params.answer === "string")
        offers.answerCommand(client?.connId ?? "", params.offer, params.answer);
      else offers.decide(client?.connId, params.offer, params.question);
      respond(true, {});
    },
    { scope: "operator.write" },
  );

  api.on("message_sent", ({ to, content, success, messageId }, { channelId, accountId }) => {
    if (success) offers.sent({ channel: channelId, accountId, names: [to] }, content ?? "", messageId);
  });
  api.on("message_received", ({ messageId, media, mediaStagingPending }) => {
    const hasMedia = mediaStagingPending || media?.some(({ transcribed }) => !transcribed);
    if (messageId && hasMedia) remember(withMedia, messageId);
  });

  api.on("before_dispatch", async (event, { accountId, conversationId }) => {
    if (event.isGroup) return undefined;
    const chat = { channel: event.channel, accountId, names: [conversationId, event.senderId] };
    // For a voice note, `content` has a heading before the transcript, and `body` does not.
    const text = (event.body?.startsWith("[Audio transcript") ? event.body : event.content) ?? "";
    // A chat command always reaches OpenClaw, so that the owner can always stop whatever is going on. A tap that
    // comes this way has been offered already.
    const isForOpenClaw = text.startsWith("/") || BUTTON_VALUE.test(text);
    if (isForOpenClaw || !text || !event.senderId || withMedia.includes(event.messageId ?? "")) {
      offers.interrupt(chat);
      return undefined;
    }
    const kept = await offers.offer(chat, {
      senderId: event.senderId,
      text,
      messageId: event.messageId,
      replyToId: event.replyToId,
      isInThread: event.sessionKey?.includes(":thread:") ?? false,
      writtenAt: event.timestamp,
    });
    if (!kept) return undefined;
    // If no question was seen in this chat, the owner is shown that their message went to a program.
    if (kept.isSeen) return { handled: true };
    return { handled: true, text: "Passed to clawmcp. If it was for the assistant, send it again." };
  });

  for (const [name, description] of Object.entries(COMMANDS)) {
    api.registerCommand({
      name,
      description,
      handler: async ({ channel, senderId }) => {
        const answers = await offers.command(name, channel, senderId ?? "");
        return { text: answers.join("\n\n") || "No coding session with clawmcp's hooks is open." };
      },
    });
  }

  for (const channel of CHANNELS_WITH_BUTTONS) {
    /** @param {Tap} tap */
    const handler = async ({ accountId, conversationId, senderId, callback, interaction }) => {
      const value = (callback ?? interaction)?.data ?? "";
      const question = value.split(":")[1] ?? "";
      if (!senderId) return { handled: false };
      const chat = { channel, accountId, names: [conversationId, senderId] };
      if (await offers.offer(chat, { senderId, text: value, isTap: true })) remember(tapped, question);
      // A second tap can come before the buttons have been taken away.
      return { handled: tapped.includes(question) };
    };
    api.registerInteractiveHandler({ channel, namespace: BUTTONS, handler });
  }
}

export default { id: "clawmcp", name: "clawmcp", register };
