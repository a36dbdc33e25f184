// A stand-in for Messages, which OpenClaw reaches through the program in imsg.js.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { Service } from "./service.js";

const chat = (id, identifier) => ({ id, identifier, guid: `iMessage;-;${identifier}` });
export const CHATS = { owner: chat(7, "+15550200001"), guest: chat(8, "+15550200002") };

/** Whose chat a request names, in any of the ways that it can. */
function whose(words) {
  const names = ({ id, identifier }) => words.includes(identifier) || words.includes(`"chat_id":${id}`);
  return Object.keys(CHATS).find((who) => names(CHATS[who]));
}

export class IMessage extends Service {
  owners = [`imessage:${CHATS.owner.identifier}`];
  config = { cliPath: path.join(import.meta.dirname, "imsg.js"), dmPolicy: "open", allowFrom: ["*"] };
  #rows = 100;

  async start() {
    await this.listen(({ url }, body) => (url === "/poll" ? this.poll() : this.#answer(body)));
    this.env = { IMSG_STAND_IN: this.url };
  }

  #answer(body) {
    const { method, params } = JSON.parse(body);
    const did = ["send", "tapback", "react", "edit"].find((verb) => method.includes(verb));
    const text = params.text ?? body;
    if (params.file) this.files.push(fs.readFileSync(params.file, "utf8"));
    if (did)
      this.done.push({ did: did.replace("tapback", "react"), chat: whose(body), text, file: params.file });
    return {
      ok: true,
      id: ++this.#rows,
      guid: randomUUID(),
      chats: Object.values(CHATS),
      messages: [],
      subscription: 1,
      advanced_features: true,
      v2_ready: true,
      rpc_methods: ["chats.list", "send", "watch.subscribe"],
      selectors: { editMessage: true },
    };
  }

  write(text, { who = "owner" } = {}) {
    const { id, identifier, guid } = CHATS[who];
    const message = { id: ++this.#rows, guid: randomUUID(), text, sender: identifier };
    const place = { chat_id: id, chat_guid: guid, chat_identifier: identifier, is_group: false };
    this.enqueue({ ...message, ...place, is_from_me: false, created_at: new Date().toISOString() });
    return message.guid;
  }
}
