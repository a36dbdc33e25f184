// What the stand-ins for chat services have in common.
import { eventually, httpServer } from "../net.js";

/**
 * A stand-in has `config` for its channel, the `owners` for commands.ownerAllowFrom, perhaps `env`,
 * and `write(text, how)`. It notes in `done` what the bot did: `{ did, chat, text, target }`, where `did`
 * is send, react or edit, and `target` is the message quoted, reacted to or edited.
 */
export class Service {
  done = [];
  /** The text of each file that the bot sent. */
  files = [];
  isReady = false;
  #unread = [];

  /** Serves what `answer(request, body, response)` gives as JSON, unless it gives nothing. */
  async listen(answer) {
    this.url = await httpServer(async (request, body, response) => {
      const value = await answer(request, String(body), response);
      if (value) response.setHeader("content-type", "application/json").end(JSON.stringify(value));
    });
  }

  enqueue(item) {
    this.#unread.push(item);
  }

  /** For a service that the bot polls. */
  async poll() {
    this.isReady = true;
    await eventually(() => this.#unread.length, 1000).catch(() => {});
    return this.#unread.splice(0);
  }

  sent(words) {
    return this.done.filter(({ did, text }) => did === "send" && text?.includes(words));
  }
}
