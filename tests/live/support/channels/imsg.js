#!/usr/bin/env node
// Takes the place of the `imsg` program, and passes everything to the stand-in in imessage.js.
import readline from "node:readline";

const [command, ...rest] = process.argv.slice(2);
const say = (value) => process.stdout.write(`${JSON.stringify(value)}\n`);

async function post(route, request) {
  const body = JSON.stringify(request);
  return (await fetch(process.env.IMSG_STAND_IN + route, { method: "POST", body })).json();
}

async function follow() {
  for (;;) {
    for (const message of await post("/poll", {})) {
      say({ jsonrpc: "2.0", method: "message", params: { subscription: 1, message } });
    }
  }
}

if ([command, ...rest].includes("--help")) {
  console.log("imsg rpc: JSON-RPC on stdin and stdout");
} else if (command === "rpc") {
  for await (const line of readline.createInterface(process.stdin)) {
    const request = JSON.parse(line);
    say({ jsonrpc: "2.0", id: request.id, result: await post("/", { params: {}, ...request }) });
    if (request.method === "watch.subscribe") follow().catch(() => process.exit());
  }
  process.exit();
} else {
  say(await post("/", { method: command, params: rest }));
}
