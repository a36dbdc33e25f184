// How clawmcp's time and memory grow when a job is ten times as large.
import fs from "node:fs";
import path from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { eventually, sleep, unusedPort } from "../live/support/net.js";
import { CLAWMCP, scratchHome } from "../live/support/programs.js";
import { EVERYTHING, listeningServer } from "../live/support/servers.js";
import { flood, startBridge } from "./bridge.js";
import { BareClient, medianOf, ownCpu, ownMemory, report, timed } from "./measure.js";
import { commandTimes } from "./registry.js";
import { scriptedGateway } from "./scripted-gateway.js";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const homeRunning = (count) =>
  scratchHome({
    mcp: { servers: Object.fromEntries(times(count, (n) => [`s${n}`, { command: EVERYTHING }])) },
  });

async function conversations(count) {
  const client = await startBridge(CLAWMCP, await scriptedGateway(count), scratchHome({}));
  const list = (filter) => medianOf(11, () => timed(() => client.call("conversations_list", filter)));
  const figures = {
    "`conversations_list`, ms": await list({}),
    "The same with a filter that reads them all, ms": await list({ channel: "irc" }),
    "Peak memory, MiB": ownMemory(client.child.pid, "VmHWM"),
  };
  await client.close();
  return figures;
}

async function runningServers(count) {
  const client = await new BareClient([CLAWMCP, "hub"], homeRunning(count)).initialize();
  const echoes = async () =>
    (await client.request("tools/list", {})).tools.filter(({ name }) => name.endsWith("__echo"));
  while ((await echoes()).length < count) await sleep(1000);
  const figures = {
    "`tools/list`, ms": await medianOf(51, () => timed(echoes)),
    "A call, ms": await medianOf(4000, () => timed(() => client.call("s0__echo", { message: "hello" }))),
    "The hub's memory, MiB": ownMemory(client.child.pid),
  };
  await client.close();
  return figures;
}

async function httpClients(count) {
  const CALLS = 5000;
  const { url, headers, child } = await listeningServer(homeRunning(1), "hub");
  const clients = times(count, () => new Client({ name: "bench", version: "1" }));
  const echo = (client) => client.callTool({ name: "s0__echo", arguments: { message: "hello" } });
  for (const client of clients) {
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    await eventually(async () => !(await echo(client)).isError);
  }
  const before = ownCpu(child.pid);
  await Promise.all(clients.map((client) => medianOf(CALLS / count, () => timed(() => echo(client)))));
  const figures = {
    "The hub's CPU for a call, all calling at once, µs": (ownCpu(child.pid) - before) / CALLS,
    "The hub's memory, MiB": ownMemory(child.pid),
  };
  await Promise.all(clients.map((client) => client.close()));
  child.kill();
  return figures;
}

async function events(count) {
  const gateway = await scriptedGateway();
  const client = await startBridge(CLAWMCP, gateway, scratchHome({}));
  await flood(gateway, client, count);
  const figures = { "Peak memory, MiB": ownMemory(client.child.pid, "VmHWM") };
  await client.close();
  return figures;
}

/** The hook makes its preview, and then fails at once, since nothing listens on its port. */
async function longLine(count) {
  const home = scratchHome({});
  const command = `TOKEN=${times(count, (n) => `\${NAME_${n}}`).join("")}`;
  home.writeConfig({ mcp: { servers: { long: { command: "sh", args: ["-c", command] } } } });
  const input = path.join(home.dir, "hook.json");
  const request = { hook_event_name: "PermissionRequest", tool_name: "Bash", tool_input: { command } };
  fs.writeFileSync(input, JSON.stringify(request));
  const url = `ws://127.0.0.1:${await unusedPort()}`;
  const time = (script) => medianOf(5, () => timed(() => home.run("sh", "-c", script, CLAWMCP, input)));
  return {
    "`show`, ms": await time('"$0" show long'),
    "A hook's preview, ms": await time(`"$0" hook claude --url ${url} <"$1"`),
  };
}

export async function growth() {
  const rows = [];
  for (const [what, usual, measure] of [
    ["conversations", 1000, conversations],
    ["saved servers", 100, (count) => commandTimes(CLAWMCP, count, 21)],
    ["running servers", 5, runningServers],
    ["HTTP clients", 10, httpClients],
    ["events", 100_000, events],
    ["`${NAME}` templates on one line", 10_000, longLine],
  ]) {
    const [small, large] = [await measure(usual), await measure(usual * 10)];
    const size = `${usual.toLocaleString("en-US")} ${what}`;
    rows.push(...Object.keys(small).map((name) => [`${size}: ${name}`, large[name], small[name]]));
  }
  report(["Growth", "Ten times as many", "As many"], rows);
}
