// A Gateway that answers at once with the recorded frames, so that only the bridge is measured.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { WebSocketServer } from "ws";
import { listening } from "../live/support/net.js";
import { ROOT } from "../live/support/programs.js";

const recorded = JSON.parse(fs.readFileSync(path.join(ROOT, "fixtures/gateway/protocol4.json")));
const sample = recorded["session.message user"];
const row = recorded["sessions.describe"].payload.session;
const eventText = JSON.stringify({ ...sample, seq: undefined }).split(sample.payload.messageId);
export const SESSION_KEY = row.key;

export async function scriptedGateway(conversations = 1) {
  const server = http.createServer();
  const rows = Array.from({ length: conversations }, (_, n) => (n ? { ...row, key: `${row.key}${n}` } : row));
  const answers = {
    "sessions.get": ({ limit }) => ({ messages: Array(limit).fill(sample.payload.message) }),
    "chat.history": () => ({ messages: [], hasMore: false }),
    "sessions.list": ({ limit, offset = 0 }) => ({
      sessions: rows.slice(offset, offset + limit).map((each) => ({ ...each, updatedAt: 1 })),
      hasMore: offset + limit < rows.length,
      nextOffset: offset + limit,
    }),
  };
  let latest;
  let serial = 0;
  new WebSocketServer({ server }).on("connection", (socket) => {
    latest = socket.on("error", () => {});
    socket.send(
      JSON.stringify({ type: "event", event: "connect.challenge", payload: { nonce: "n", ts: Date.now() } }),
    );
    socket.on("message", (data) => {
      const { id, method, params } = JSON.parse(data);
      const payload = answers[method]?.(params) ?? recorded[method]?.payload ?? [];
      socket.send(JSON.stringify({ type: "res", id, ok: true, payload }));
    });
  });
  setInterval(
    () => latest?.send(JSON.stringify({ type: "event", event: "tick", payload: { ts: Date.now() } })),
    10_000,
  ).unref();
  return {
    url: `ws://127.0.0.1:${await listening(server)}`,
    /** Sends a new message, of the real size, to the latest client. */
    emit: () => latest.send(eventText.join(`message-${++serial}`)),
  };
}
