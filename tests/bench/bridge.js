// The bridge beside `openclaw mcp serve`.
import { once } from "node:events";
import { WebSocket } from "ws";
import { sleep } from "../live/support/net.js";
import { CLAWMCP, OPENCLAW, scratchHome } from "../live/support/programs.js";
import { BareClient, cpu, median, medianOf, memory, report, timed } from "./measure.js";
import { SESSION_KEY, scriptedGateway } from "./scripted-gateway.js";

const PUSH = "notifications/claude/channel";
const ROUNDS = 11;
const EVENTS = 20_000;
const BURST = 200;
const CALLS = 1000;

export async function startBridge(program, gateway, home) {
  const client = new BareClient([program, "mcp", "serve", "--url", gateway.url, "--token", "unused"], home);
  await (await client.initialize()).call("conversations_list");
  return client;
}

/** Sends events in bursts, each once the last one's pushes have all arrived. */
export async function flood(gateway, client, count) {
  for (let sent = 0; sent < count; sent += BURST) {
    let missing = BURST;
    const arrived = new Promise((resolve) => client.on(PUSH, () => --missing || resolve()));
    for (let n = 0; n < BURST; n++) gateway.emit();
    await arrived;
    client.removeAllListeners(PUSH);
  }
}

async function round(program, gateway, home) {
  let client;
  const start = await timed(async () => (client = await startBridge(program, gateway, home)));
  const { pid } = client.child;
  const startCpu = cpu(pid) / 1000;
  await sleep(1000);
  const [idle, cpuBefore] = [memory(pid, "VmRSS"), cpu(pid)];
  await flood(gateway, client, EVENTS);
  const [perEvent, peak] = [(cpu(pid) - cpuBefore) / EVENTS, memory(pid, "VmHWM")];
  /** The median time of `work`, and the bridge's mean CPU time for it, both in ms. */
  const timeAndCpu = async (work) => {
    const before = cpu(pid);
    return [await medianOf(CALLS, () => timed(work)), (cpu(pid) - before) / CALLS / 1000];
  };
  const push = await timeAndCpu(() => (gateway.emit(), once(client, PUSH)));
  const read = await timeAndCpu(() => client.call("messages_read", { session_key: SESSION_KEY }));
  await client.close();
  return [start, startCpu, idle, peak, perEvent, ...push, ...read];
}

async function bareSocket(gateway) {
  const socket = new WebSocket(gateway.url);
  const next = async () => JSON.parse(await once(socket, "message").then(([data]) => data));
  await next();
  const push = await medianOf(CALLS, () => timed(() => (gateway.emit(), next())));
  const request = JSON.stringify({ id: "1", method: "sessions.get", params: { limit: 20 } });
  const read = await medianOf(CALLS, () => timed(() => (socket.send(request), next())));
  socket.terminate();
  return [...Array(5), push, undefined, read];
}

export async function bridge() {
  const gateway = await scriptedGateway();
  const sides = [OPENCLAW, CLAWMCP].map((program) => ({ program, home: scratchHome({}), rounds: [] }));
  // The first start of each makes its device key and warms its caches.
  for (const { program, home } of sides) await (await startBridge(program, gateway, home)).close();
  for (let n = 0; n < ROUNDS; n++) {
    for (const { program, home, rounds } of sides) rounds.push(await round(program, gateway, home));
  }
  const floor = await bareSocket(gateway);
  const names = [
    "Start to the first `conversations_list` answer, ms",
    "The bridge's own CPU time in that, ms",
    "Memory when idle, MiB",
    "Peak memory after 20,000 events, MiB",
    "CPU per event, µs",
    "Gateway event to Claude push, ms",
    "The bridge's own CPU time for it, ms",
    "`messages_read` of 20 messages, ms",
    "The bridge's own CPU time for it, ms",
  ];
  const row = (name, index) => [
    name,
    ...sides.map(({ rounds }) => median(rounds.map((each) => each[index]))),
    floor[index],
  ];
  report(["Bridge", "OpenClaw", "clawmcp", "Bare socket"], names.map(row));
}
