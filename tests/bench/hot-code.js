// Prints the symbols of the functions that the bridge and then the hub run, in the order for `.ci/binary`.
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { sleep } from "../live/support/net.js";
import { CLAWMCP, scratchHome } from "../live/support/programs.js";
import { flood } from "./bridge.js";
import { BareClient } from "./measure.js";
import { SESSION_KEY, scriptedGateway } from "./scripted-gateway.js";

const gateway = await scriptedGateway();
const home = scratchHome({ gateway: { port: Number(new URL(gateway.url).port), auth: { token: "unused" } } });
const trace = path.join(home.dir, "trace");
const tracer = [
  "valgrind",
  "--tool=callgrind",
  "--demangle=no",
  "--compress-strings=no",
  `--callgrind-out-file=${trace}`,
];
const names = new Set();

async function record(args, use) {
  const client = await new BareClient([...tracer, CLAWMCP, ...args], home).initialize();
  await use(client);
  await sleep(1000);
  client.child.stdin.end();
  await once(client.child, "exit");
  // Callgrind marks a recursive call with an apostrophe.
  for (const [, name] of fs.readFileSync(trace, "utf8").matchAll(/^fn=([^'\n]+)/gm)) names.add(name);
}

await record(["mcp", "serve", "--url", gateway.url, "--token", "unused"], (client) =>
  client.call("conversations_list"),
);
await record(["serve"], async (client) => {
  await client.request("tools/list", {});
  await client.call("conversations_list");
  await flood(gateway, client, 1200);
  await client.call("messages_read", { session_key: SESSION_KEY });
  await client.call("events_wait", { after_cursor: 1199 });
  await client.call("messages_send", { session_key: SESSION_KEY, text: "hello" });
});
home.writeConfig({ mcp: { servers: { chats: { command: CLAWMCP, args: ["serve", "--demo"] } } } });
await record(["hub"], async (client) => {
  while ((await client.request("tools/list", {})).tools.length < 2) await sleep(200);
  await client.call("chats__conversations_list");
});

process.stdout.write(`${[...names].join("\n")}\n`, () => process.exit());
