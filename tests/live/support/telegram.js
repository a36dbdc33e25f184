// A stand-in for the Telegram Bot API: enough of it for OpenClaw's plugin.
import { eventually, httpServer } from "./net.js";

export const OWNER = 1001;
export const GUEST = 1002;
export const PHOTO = Buffer.from(
  "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b550000000a49444154789c636000000002000148afa4710000000049454e44ae426082",
  "hex",
);

const ENTITIES = { lt: "<", gt: ">", quot: '"', "#x27": "'", amp: "&" };

/** A message of the bot's as a person reads it. */
export const asRead = ({ text }) =>
  text.replace(/<[^>]+>|\u200b/g, "").replace(/&(lt|gt|quot|#x27|amp);/g, (_, name) => ENTITIES[name]);

export const questionId = (text) => /Reply \S*?(?:yes |no )?([a-z]{5})(?:"|&quot;)/.exec(text)[1];

const VOICE = Buffer.concat([
  Buffer.from("OggS\0\x02"),
  Buffer.alloc(22),
  Buffer.from("OpusHead"),
  Buffer.alloc(4096),
]);

export class Telegram {
  /** Every request of the bot but its polling: `{ method, ...params }`. */
  requests = [];
  polls = 0;
  #updates = [];
  #lastId = 0;

  static async start() {
    const telegram = new Telegram();
    telegram.url = await httpServer(async (request, body, response) => {
      const { pathname } = new URL(request.url, "http://telegram");
      if (pathname.endsWith("/voice.ogg"))
        return response.writeHead(200, { "content-type": "audio/ogg" }).end(VOICE);
      if (pathname.startsWith("/file/"))
        return response.writeHead(200, { "content-type": "image/png" }).end(PHOTO);
      const isJson = body.length && /json/.test(request.headers["content-type"]);
      const params = isJson ? JSON.parse(body) : { form: body.toString("latin1") };
      if (params.reaction?.some(({ emoji }) => emoji !== "👍")) {
        const refusal = { ok: false, error_code: 400, description: "Bad Request: REACTION_INVALID" };
        return response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(refusal));
      }
      const result = await telegram.#answer(pathname.split("/").at(-1), params);
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ ok: true, result }));
    });
    return telegram;
  }

  async #answer(method, params) {
    const bot = { id: 99, is_bot: true, first_name: "Test", username: "test_bot" };
    if (method === "getUpdates") {
      this.polls++;
      const unread = () => this.#updates.filter(({ update_id }) => update_id >= (params.offset ?? 0));
      return eventually(() => unread().length && unread(), 1500).catch(() => []);
    }
    const message_id = params.message_id ?? ++this.#lastId;
    this.requests.push({ method, message_id, ...params });
    if (params.file_id === "voice")
      return { file_id: "voice", file_size: VOICE.length, file_path: "voice.ogg" };
    const fixed = {
      getMe: bot,
      getWebhookInfo: { url: "", pending_update_count: 0 },
      getFile: { file_id: "photo", file_size: PHOTO.length, file_path: "photo.png" },
    };
    if (!/^(send(Message|Photo|Document)|editMessage)/.test(method)) return fixed[method] ?? true;
    const chat = { id: Number(params.chat_id ?? OWNER), type: "private" };
    return { message_id, message_thread_id: params.message_thread_id, chat, from: bot, date: now() };
  }

  /** The text messages of the bot that contain `words`. */
  sent(words) {
    return this.requests.filter(({ method, text }) => method === "sendMessage" && text.includes(words));
  }

  /** The forms that carried the bot's files. */
  get files() {
    const documents = this.requests.filter(({ method }) => method === "sendDocument");
    return documents.map(({ form }) => Buffer.from(form, "latin1").toString());
  }

  /** A person writes to the bot, directly or in a forum group's topic. Gives Telegram's message id. */
  write(text, { from = OWNER, group, topic, photo, voice, quote } = {}) {
    const message_id = ++this.#lastId;
    const person = { id: from, first_name: from === OWNER ? "Owner" : "Guest" };
    const message = {
      message_id,
      date: now(),
      from: { ...person, is_bot: false },
      chat: { ...person, type: "private" },
    };
    if (group) message.chat = { id: group, type: "supergroup", title: "Group", is_forum: true };
    if (topic) Object.assign(message, { message_thread_id: topic, is_topic_message: true });
    if (quote) message.reply_to_message = this.#asShown(quote);
    if (photo) message.photo = [{ file_id: "photo", file_unique_id: `p${message_id}`, width: 1, height: 1 }];
    if (voice)
      message.voice = {
        file_id: "voice",
        file_unique_id: `v${message_id}`,
        duration: 2,
        mime_type: "audio/ogg",
      };
    message[photo ? "caption" : "text"] = text;
    this.#updates.push({ update_id: message_id, message });
    return message_id;
  }

  #asShown({ message_id, chat_id, text, reply_markup }) {
    const chat = { id: Number(chat_id), type: "private" };
    return {
      message_id,
      chat,
      text,
      reply_markup,
      date: now(),
      from: { id: 99, is_bot: true, first_name: "Test" },
    };
  }

  /** A person presses the button with these words, on one of `requests`. */
  tap(request, words, from = OWNER) {
    const button = request.reply_markup.inline_keyboard.flat().find(({ text }) => text.includes(words));
    const [id, person] = [
      ++this.#lastId,
      { id: from, is_bot: false, first_name: from === OWNER ? "Owner" : "Guest" },
    ];
    const query = { id: String(id), chat_instance: "1", from: person, data: button.callback_data };
    this.#updates.push({ update_id: id, callback_query: { ...query, message: this.#asShown(request) } });
  }
}

const now = () => Math.floor(Date.now() / 1000);
