// A stand-in for Slack's Web API, which also posts signed events to the Gateway.
import { createHmac } from "node:crypto";
import { Service } from "./service.js";

export const USERS = { owner: "U01OWNER00", guest: "U02GUEST00" };
export const ROOM = "C01GENERAL";
export const directChannel = (user) => user.replace(/^U/, "D");
const SIGNING_SECRET = "live-suite-signing-secret";
const VERBS = { "chat.postMessage": "send", "reactions.add": "react", "chat.update": "edit" };

export class Slack extends Service {
  owners = [`slack:${USERS.owner}`];
  config = {
    mode: "http",
    botToken: "xoxb-unused",
    signingSecret: SIGNING_SECRET,
    webhookPath: "/slack",
    streaming: { mode: "off" },
    dmPolicy: "open",
    allowFrom: ["*"],
    groupPolicy: "open",
    requireMention: false,
  };
  #stamps = 0;

  async start() {
    await this.listen(({ url }, body) => {
      if (url === "/upload") return { ok: Boolean(this.files.push(body)) };
      const params = body.startsWith("{") ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
      return { ok: true, ...this.#answer(new URL(url, this.url).pathname.split("/").at(-1), params) };
    });
    this.env = { SLACK_API_URL: `${this.url}/api/` };
  }

  #stamp() {
    return (Math.floor(Date.now() / 1000) + ++this.#stamps / 1e6).toFixed(6);
  }

  #answer(method, params) {
    const did = VERBS[method];
    // Slack takes a user's id for a new message only.
    const chat = did === "send" ? directChannel(params.channel) : params.channel;
    if (did) {
      const target = params.thread_ts ?? params.timestamp ?? params.ts;
      const ts = params.ts ?? this.#stamp();
      this.done.push({
        did,
        chat,
        text: params.text,
        target,
        ts,
        blocks: params.blocks && JSON.parse(params.blocks),
      });
      return { channel: chat, ts };
    }
    switch (method) {
      case "auth.test":
        this.isReady = true;
        return { user_id: "U00BOT0000", bot_id: "B00BOT0000", team_id: "T01TEAM000", team: "test" };
      case "files.getUploadURLExternal":
        return { upload_url: `${this.url}/upload`, file_id: "F01" };
      case "files.completeUploadExternal":
        return { files: [{ id: "F01" }] };
      case "conversations.open":
        return { channel: { id: directChannel(params.users) } };
      case "conversations.info":
        return chat === ROOM
          ? { channel: { id: chat, is_channel: true, name: "general" } }
          : { channel: { id: chat, is_im: true, user: chat.replace(/^D/, "U") } };
      case "users.info": {
        const name = params.user === USERS.owner ? "owner" : "guest";
        return { user: { id: params.user, name, profile: { display_name: name } } };
      }
      default:
        return { messages: [], members: [], channels: [] };
    }
  }

  async write(text, { who = "owner", group, thread } = {}) {
    const [ts, user] = [this.#stamp(), USERS[who]];
    const place = group ? [ROOM, "channel"] : [directChannel(user), "im"];
    const event = { type: "message", user, text, ts, event_ts: ts, thread_ts: thread };
    [event.channel, event.channel_type] = place;
    const body = JSON.stringify({ type: "event_callback", team_id: "T01TEAM000", event_id: ts, event });
    await this.#post("application/json", body);
    return ts;
  }

  /** The owner presses the button with these words, on a message in `done`. */
  async tap({ chat, ts, text, blocks }, words) {
    const hasWords = (button) => button.text.text.includes(words);
    const { block_id, elements } = blocks.find((block) => block.elements?.some(hasWords));
    const payload = JSON.stringify({
      type: "block_actions",
      team: { id: "T01TEAM000" },
      user: { id: USERS.owner },
      channel: { id: chat },
      container: { type: "message", message_ts: ts, channel_id: chat },
      message: { ts, text, blocks },
      trigger_id: this.#stamp(),
      actions: [{ ...elements.find(hasWords), block_id }],
    });
    await this.#post("application/x-www-form-urlencoded", String(new URLSearchParams({ payload })));
  }

  #post(type, body) {
    const now = Math.floor(Date.now() / 1000);
    const signature = createHmac("sha256", SIGNING_SECRET).update(["v0", now, body].join(":")).digest("hex");
    return fetch(`http://127.0.0.1:${this.gatewayPort}/slack`, {
      method: "POST",
      body,
      headers: {
        "content-type": type,
        "x-slack-request-timestamp": now,
        "x-slack-signature": `v0=${signature}`,
      },
    });
  }
}
