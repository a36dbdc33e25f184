// A stand-in for signal-cli's HTTP daemon.
import fs from "node:fs";
import { Service } from "./service.js";

export const NUMBERS = { owner: "+15550100001", guest: "+15550100002" };
export const HIDDEN = "7f3e5d1c-aaaa-4bbb-8ccc-0123456789ab";
export const GROUP = "dGVzdGdyb3Vw";

export class Signal extends Service {
  owners = [`signal:${NUMBERS.owner}`, `signal:uuid:${HIDDEN}`];
  #events;

  async start() {
    await this.listen(({ url }, body, response) => {
      if (url.includes("/events")) {
        this.#events = response.writeHead(200, { "content-type": "text/event-stream" });
        this.#events.flushHeaders();
        this.isReady = true;
        return undefined;
      }
      if (!body) return {};
      const { id, method, params = {} } = JSON.parse(body);
      const did = { send: "send", sendReaction: "react" }[method];
      const chat = String(params.groupId ?? params.groupIds ?? params.recipient ?? params.recipients);
      const target = params.targetTimestamp ?? params.quoteTimestamp;
      for (const file of params.attachments ?? []) this.files.push(fs.readFileSync(file, "utf8"));
      if (did) this.done.push({ did, chat, text: params.message, target, author: params.targetAuthor });
      return { jsonrpc: "2.0", id, result: { version: "0.13", timestamp: Date.now() } };
    });
    this.config = {
      account: "+15550100000",
      transport: { kind: "external-native", url: this.url },
      dmPolicy: "open",
      allowFrom: ["*"],
      groupPolicy: "open",
      groups: { "*": { requireMention: false } },
    };
  }

  write(message, { who = "owner", hidden, group } = {}) {
    const timestamp = Date.now();
    const envelope = { sourceName: who, timestamp, dataMessage: { timestamp, message } };
    if (hidden) envelope.sourceUuid = HIDDEN;
    else envelope.sourceNumber = NUMBERS[who];
    if (group) envelope.dataMessage.groupInfo = { groupId: GROUP, groupName: "Group" };
    this.#events.write(`event: receive\ndata: ${JSON.stringify({ envelope })}\n\n`);
    return timestamp;
  }
}
