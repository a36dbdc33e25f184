// A stand-in for a Matrix homeserver, with a direct room for the owner and one for a guest.
import { Service } from "./service.js";

const BOT = "@bot:test";
const user = (who) => `@${who}:test`;
export const ROOMS = { owner: "!OwnersRoom:test", guest: "!GuestsRoom:test" };
const DIRECT = Object.fromEntries(Object.entries(ROOMS).map(([who, room]) => [user(who), [room]]));
const JOINED = { membership: "join", is_direct: true };

function roomState(who) {
  const events = [
    { type: "m.room.create", state_key: "", sender: user(who), content: { creator: user(who) } },
    ...[BOT, user(who)].map((id) => ({ type: "m.room.member", state_key: id, sender: id, content: JOINED })),
  ];
  return { events: events.map((event, n) => ({ ...event, event_id: `$${who}${n}`, origin_server_ts: 1 })) };
}

export class Matrix extends Service {
  owners = [`matrix:${user("owner")}`];
  #serial = 0;

  async start() {
    await this.listen(async ({ url }, body, response) => {
      const { pathname, searchParams } = new URL(url, this.url);
      const route = decodeURIComponent(pathname);
      if (route.endsWith("/sync")) return this.#sync(searchParams.has("since") ? await this.poll() : []);
      const answer = this.#answer(route, body);
      if (!answer) response.statusCode = 404;
      return answer ?? { errcode: "M_NOT_FOUND" };
    });
    this.config = {
      homeserver: this.url,
      userId: BOT,
      accessToken: "unused",
      network: { dangerouslyAllowPrivateNetwork: true },
      dm: { policy: "open", allowFrom: ["*"] },
    };
  }

  #sync(unread) {
    const room = (who) => {
      const events = unread.filter(({ sender }) => sender === user(who));
      return [ROOMS[who], { state: roomState(who), timeline: { events, prev_batch: "start" } }];
    };
    return {
      next_batch: String(++this.#serial),
      account_data: { events: [{ type: "m.direct", content: DIRECT }] },
      rooms: { join: Object.fromEntries(Object.keys(ROOMS).map(room)) },
    };
  }

  #answer(route, body) {
    const who = Object.keys(ROOMS).find((each) => route.includes(ROOMS[each]));
    if (route.endsWith("/upload")) return { content_uri: `mxc://test/${this.files.push(body)}` };
    if (route.includes("/send/")) {
      const content = JSON.parse(body);
      const relation = content["m.relates_to"];
      const did = { "m.annotation": "react", "m.replace": "edit" }[relation?.rel_type] ?? "send";
      const target = relation?.event_id ?? relation?.["m.in_reply_to"]?.event_id;
      this.done.push({ did, chat: ROOMS[who], text: content.body, target });
      return { event_id: `$sent${++this.#serial}` };
    }
    if (route.includes("/state/")) return route.includes("m.room.member") ? JOINED : undefined;
    if (route.includes("/event/")) {
      const content = { msgtype: "m.text", body: "earlier" };
      return { type: "m.room.message", event_id: route.split("/").at(-1), sender: BOT, content };
    }
    if (route.endsWith("/m.direct")) return DIRECT;
    // One answer does for all the rest, since a client passes over the keys that it did not ask for.
    return {
      versions: ["v1.1", "v1.11"],
      user_id: BOT,
      device_id: "TEST",
      filter_id: "all",
      global: { override: [], content: [], room: [], sender: [], underride: [] },
      joined: { [BOT]: {}, [user(who)]: {} },
      joined_rooms: Object.values(ROOMS),
      chunk: [],
    };
  }

  write(body, { who = "owner" } = {}) {
    const event_id = `$heard${++this.#serial}`;
    const event = { type: "m.room.message", event_id, sender: user(who), unsigned: { age: 0 } };
    this.enqueue({ ...event, origin_server_ts: Date.now(), content: { msgtype: "m.text", body } });
    return event_id;
  }
}
