// Timing, process figures from Linux's /proc, and the table of results.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import readline from "node:readline";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of `count` runs of `measure`, one after another. */
export async function medianOf(count, measure) {
  const values = [];
  while (values.length < count) values.push(await measure(values.length));
  return median(values);
}

const threads = (pid) => fs.readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}`);
const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const family = (pid) => [
  pid,
  ...threads(pid)
    .flatMap((dir) => read(`${dir}/children`).match(/\d+/g) ?? [])
    .flatMap(family),
];

/** `VmRSS`, `RssAnon` or `VmHWM` of one process, in MiB. */
export const ownMemory = (pid, field = "VmRSS") =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(read(`/proc/${pid}/status`))?.[1] ?? 0) / 1024;

/** CPU time so far of one process, in µs. */
export const ownCpu = (pid) => sum(threads(pid).map((dir) => parseInt(read(`${dir}/schedstat`)) || 0)) / 1000;

// These count descendants too, since OpenClaw starts itself again as a child.
export const memory = (pid, field) => sum(family(pid).map((each) => ownMemory(each, field)));
export const cpu = (pid) => sum(family(pid).map(ownCpu));

/** The least that an MCP client on stdio can be, so that it adds little to what is measured. */
export class BareClient extends EventEmitter {
  #lastId = 0;

  constructor([program, ...args], home) {
    super();
    this.child = spawn(program, args, { env: home.env, cwd: home.dir, stdio: ["pipe", "pipe", "ignore"] });
    readline.createInterface(this.child.stdout).on("line", (line) => {
      const frame = JSON.parse(line);
      this.emit(frame.method ?? frame.id, frame);
    });
  }

  #write(frame) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  }

  async request(method, params) {
    this.#write({ id: ++this.#lastId, method, params });
    const [{ result, error }] = await once(this, this.#lastId);
    if (error || result.isError) throw new Error(JSON.stringify(error ?? result));
    return result;
  }

  async initialize() {
    await this.request("initialize", {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "bench", version: "1" },
    });
    this.#write({ method: "notifications/initialized" });
    return this;
  }

  call(name, args = {}) {
    return this.request("tools/call", { name, arguments: args });
  }

  async close() {
    const ended = once(this.child, "exit");
    this.child.stdin.end();
    this.child.kill();
    await ended;
  }
}

const figure = (value) => (value === undefined ? "" : Number(value.toPrecision(3)).toLocaleString("en-US"));

/** Prints a Markdown table whose last column is the first figure over the second. */
export function report(heading, rows) {
  console.log(`\n| ${heading.join(" | ")} | Ratio |\n|${"---|".repeat(heading.length + 1)}`);
  for (const [name, ...values] of rows) {
    const cells = heading.slice(1).map((_, index) => figure(values[index]));
    console.log(`| ${name} | ${cells.join(" | ")} | ${figure(values[0] / values[1])} |`);
  }
}
