// Records fixtures/gateway/*.json: what real Gateways send to clawmcp, read off the wire.
//   .ci/with-peers node tests/live/record.js [protocol4] [protocol3] [channels]
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { WebSocket, WebSocketServer } from "ws";
import { CHATS, startChannels } from "./support/channels/index.js";
import { serve } from "./support/client.js";
import { Gateway, TOKEN, directChat } from "./support/gateway.js";
import { eventually, listening } from "./support/net.js";
import { CLAWMCP, OLDER_OPENCLAW, OPENCLAW, ROOT } from "./support/programs.js";
import { OWNER } from "./support/telegram.js";

/** Passes frames through, and keeps the latest of each kind under a name. */
async function tap(gatewayUrl, frames) {
  const server = http.createServer();
  new WebSocketServer({ server }).on("connection", (client) => {
    const upstream = new WebSocket(gatewayUrl);
    const methods = new Map();
    client.on("close", () => upstream.terminate());
    client.on("message", (data) => {
      methods.set(JSON.parse(data).id, JSON.parse(data).method);
      upstream.send(String(data));
    });
    upstream.on("error", () => client.terminate());
    upstream.on("message", (data) => {
      const frame = JSON.parse(data);
      const variant = frame.error ? "refused" : (frame.payload?.message?.role ?? frame.payload?.phase);
      frames[[frame.event ?? methods.get(frame.id), variant].filter(Boolean).join(" ")] = frame;
      client.send(String(data));
    });
  });
  return `ws://127.0.0.1:${await listening(server)}`;
}

async function record(program, file) {
  const [gateway, frames] = [await Gateway.start({ program }), {}];
  const url = await tap(gateway.url, frames);
  const session_key = directChat(OWNER);
  await gateway.chat("hello");
  const bridge = await serve(gateway.home, "--url", url, "--token", TOKEN);
  const [first] = (await bridge.call("messages_read", { session_key })).messages;
  await bridge.call("attachments_fetch", { session_key, message_id: first.__openclaw.id });
  await bridge.call("messages_send", { session_key, text: "a reply" });
  gateway.telegram.write("please-run:word");
  const { id } = await eventually(async () => (await bridge.call("permissions_list_open")).approvals[0]);
  await gateway.answered(() =>
    bridge.call("permissions_respond", { kind: "exec", id, decision: "allow-once" }),
  );
  await gateway.chat("goodbye");
  await bridge.call("conversations_list");
  await gateway.home.run(CLAWMCP, "bridge", "gateway_status", "--url", url, "--token", "wrong");
  await Promise.all([bridge.close(), gateway.stop()]);

  const { protocol, server, features, auth, policy } = frames.connect.payload;
  frames.connect.payload = {
    type: "hello-ok",
    protocol,
    server,
    features,
    auth: { scopes: auth.scopes },
    policy,
  };
  const wanted = Object.entries(frames).filter(([name]) =>
    /^(connect|send|session|chat\.message\.get|(exec\.)?approval)/.test(name),
  );
  const lines = wanted.sort().map(([name, frame]) => `${JSON.stringify(name)}: ${JSON.stringify(frame)}`);
  const text = `{\n${lines.join(",\n")}\n}\n`.replaceAll(gateway.home.dir, "~");
  fs.writeFileSync(path.join(ROOT, "fixtures/gateway", file), text);
}

/** For each kind of chat, the event of the owner's message, and that of a send which answers it. */
async function recordChannels(file) {
  const { gateway, chat } = await startChannels();
  const bridge = await serve(gateway.home);
  await bridge.connected();
  const latest = async (text) => (await bridge.events()).findLast((event) => event.text?.includes(text))?.raw;
  const lines = [];
  for (const [name, { channel, how }] of Object.entries(CHATS)) {
    await chat(channel, `hello from ${name}`, how);
    const heard = await latest(`hello from ${name}`);
    const text = `reply ${lines.length}`;
    await bridge.call("messages_send", { session_key: heard.sessionKey, text });
    const sent = await eventually(() => latest(text));
    lines.push(`${JSON.stringify(name)}: ${JSON.stringify({ heard, sent })}`);
  }
  await Promise.all([bridge.close(), gateway.stop()]);
  const text = `{\n${lines.join(",\n")}\n}\n`.replaceAll(gateway.home.dir, "~");
  fs.writeFileSync(path.join(ROOT, "fixtures/gateway", file), text);
}

const recordings = {
  protocol4: (file) => record(OPENCLAW, file),
  protocol3: (file) => record(OLDER_OPENCLAW, file),
  channels: recordChannels,
};
const named = process.argv.slice(2);
for (const name of named.length ? named : Object.keys(recordings)) await recordings[name](`${name}.json`);
process.exit();
