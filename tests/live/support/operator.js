// Another program on the Gateway, with the same rights as the bridge.
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { EventEmitter, once } from "node:events";
import WebSocket from "ws";
import { TOKEN } from "./gateway.js";

const SCOPES = ["operator.read", "operator.write", "operator.approvals"];

function device({ nonce, ts }) {
  const keys = generateKeyPairSync("ed25519");
  const publicKey = keys.publicKey.export({ format: "jwk" }).x;
  const id = createHash("sha256").update(publicKey, "base64url").digest("hex");
  const claim = `v3|${id}|cli|cli|operator|${SCOPES}|${ts}|${TOKEN}|${nonce}|linux|`;
  const signature = sign(null, Buffer.from(claim), keys.privateKey).toString("base64url");
  return { id, publicKey, signature, signedAt: ts, nonce };
}

export async function operator(gateway) {
  const socket = new WebSocket(gateway.url);
  const frames = new EventEmitter();
  socket.on("message", (data) => {
    const frame = JSON.parse(data);
    frames.emit(frame.id ?? frame.event, frame);
  });
  let serial = 0;
  async function request(method, params) {
    const id = `request ${++serial}`;
    socket.send(JSON.stringify({ type: "req", id, method, params }));
    const [answer] = await once(frames, id);
    if (!answer.ok) throw new Error(`${method}: ${answer.error.message}`);
    return answer.payload;
  }
  const [challenge] = await once(frames, "connect.challenge");
  await request("connect", {
    minProtocol: 4,
    maxProtocol: 4,
    role: "operator",
    scopes: SCOPES,
    auth: { token: TOKEN },
    client: { id: "cli", mode: "cli", version: "1", platform: "linux" },
    device: device(challenge.payload),
  });
  return { request, close: () => socket.close() };
}
