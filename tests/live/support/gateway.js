// A real OpenClaw Gateway, with stand-ins for Telegram and for the model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { eventually, httpServer, sleep, unusedPort } from "./net.js";
import { OPENCLAW, scratchHome } from "./programs.js";
import { OWNER, Telegram } from "./telegram.js";

export const TOKEN = "live-suite-token-0123456789";
export const ANSWER = "noted";
export const directChat = (user) => `agent:main:telegram:direct:${user}`;

/**
 * Answers "noted". `please-run:WORD` makes the agent want `echo WORD`, `please-call:TOOL` makes it call that
 * tool, `please-search:WORD` makes it search its tools, `please-sleep:WORD` makes it run `sleep 20`, and `please-stall` gets no answer.
 * It notes each request in
 * `requests`.
 */
function startModel(requests) {
  const handled = new Set();
  return httpServer((_request, body, response) => {
    requests.push(String(body));
    const order = String(body)
      .match(/please-((run|sleep):\w+|(call|search):[\w.]+|stall)/g)
      ?.find((text) => !handled.has(text));
    handled.add(order);
    if (order === "please-stall") return;
    const [verb, word] = order?.split(/[:.]/) ?? [];
    const command =
      verb === "please-sleep" ? { command: "sleep 20", yieldMs: 60_000 } : { command: `echo ${word}` };
    const call =
      verb === "please-call"
        ? { name: "tool_call", arguments: JSON.stringify({ id: word, args: {} }) }
        : verb === "please-search"
          ? { name: "tool_search", arguments: JSON.stringify({ query: word, limit: 20 }) }
          : { name: "exec", arguments: JSON.stringify(command) };
    const delta = word
      ? { tool_calls: [{ index: 0, id: word, type: "function", function: call }] }
      : { content: ANSWER };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const choice of [{ delta }, { delta: {}, finish_reason: word ? "tool_calls" : "stop" }]) {
      response.write(`data: ${JSON.stringify({ id: "answer", choices: [{ index: 0, ...choice }] })}\n\n`);
    }
    response.end("data: [DONE]\n\n");
  });
}

function baseConfig(port, telegram, modelUrl) {
  const models = [{ id: "fixed", name: "fixed", input: ["text", "image"] }];
  return {
    gateway: { mode: "local", bind: "loopback", port, auth: { mode: "token", token: TOKEN } },
    update: { checkOnStart: false },
    discovery: { mdns: { mode: "off" } },
    plugins: { allow: ["telegram"] },
    session: { dmScope: "per-channel-peer" },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
    tools: { exec: { host: "gateway", security: "allowlist", ask: "always" } },
    agents: {
      defaults: { model: { primary: "local/fixed" }, heartbeat: { every: "0m" }, skipBootstrap: true },
    },
    models: {
      catalogRefresh: { enabled: false },
      providers: {
        local: { baseUrl: `${modelUrl}/v1`, apiKey: "unused", api: "openai-completions", models },
      },
    },
    channels: {
      telegram: {
        botToken: "99:unused",
        apiRoot: telegram.url,
        network: { dangerouslyAllowPrivateNetwork: true },
        dmPolicy: "open",
        allowFrom: ["*"],
        groupPolicy: "open",
        groups: { "*": { requireMention: false } },
      },
    },
  };
}

export class Gateway {
  log = "";
  #child;

  /** `configure(config, home)` may change the config first. */
  static async start({ configure, program = OPENCLAW, home = scratchHome() } = {}) {
    const modelRequests = [];
    const [telegram, modelUrl, port] = await Promise.all([
      Telegram.start(),
      startModel(modelRequests),
      unusedPort(),
    ]);
    const config = baseConfig(port, telegram, modelUrl);
    if (program !== OPENCLAW) delete config.models.catalogRefresh;
    await configure?.(config, home);
    home.writeConfig(config);
    const url = `ws://127.0.0.1:${port}`;
    const gateway = Object.assign(new Gateway(), { telegram, port, url, home, program, modelRequests });
    await gateway.boot();
    return gateway;
  }

  async boot() {
    const polls = this.telegram.polls;
    const child = spawn(this.program, ["gateway"], {
      env: this.home.env,
      cwd: this.home.dir,
      detached: true,
    });
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (this.log += text));
    this.#child = child;
    process.prependListener("exit", () => child === this.#child && this.stop());
    await eventually(() => {
      if (child.exitCode !== null) throw new Error(`the Gateway ended:\n${this.log}`);
      return this.telegram.polls > polls;
    }, 240_000);
  }

  async stop() {
    const child = this.#child;
    this.#child = undefined;
    if (child?.exitCode !== null) return;
    process.kill(-child.pid, "SIGKILL");
    await once(child, "exit");
  }

  /** Does something that makes the agent answer, and waits until it has. */
  async answered(action) {
    const before = this.telegram.sent(ANSWER).length;
    const outcome = await action();
    await eventually(() => this.telegram.sent(ANSWER).length > before, 120_000);
    await sleep(500);
    return outcome;
  }

  chat(text, options) {
    return this.answered(() => this.telegram.write(text, options));
  }
}
