// The official TypeScript client, which checks every result against MCP's schema.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { eventually } from "./net.js";
import { CLAWMCP } from "./programs.js";

export class McpClient extends Client {
  notifications = [];
  stderr = "";

  constructor(capabilities = {}) {
    super({ name: "live-suite", version: "1" }, { capabilities });
    this.fallbackNotificationHandler = async (notification) => void this.notifications.push(notification);
  }

  /** Starts clawmcp with `args` in a scratch home. */
  start(home, ...args) {
    return this.startEntry(home, { command: CLAWMCP, args });
  }

  /** Starts what a client's entry names. */
  async startEntry(home, { command, args, env }) {
    const transport = new StdioClientTransport({
      command,
      args,
      env: { ...home.env, ...env },
      cwd: home.dir,
      stderr: "pipe",
    });
    transport.stderr.on("data", (text) => (this.stderr += text));
    await this.connect(transport);
    return this;
  }

  async overHttp({ url, headers }) {
    await this.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    return this;
  }

  attempt(name, args = {}) {
    return this.callTool({ name, arguments: args });
  }

  /** The structured answer of a call that must succeed. */
  async call(name, args) {
    const result = await this.attempt(name, args);
    assert.ok(!result.isError, result.content[0]?.text);
    return result.structuredContent;
  }

  /** The text of a call that must fail. */
  async failure(name, args) {
    const result = await this.attempt(name, args);
    assert.ok(result.isError, JSON.stringify(result));
    return result.content[0].text;
  }

  paramsOf(method) {
    return this.notifications
      .filter((notification) => notification.method === method)
      .map(({ params }) => params);
  }

  async events() {
    return (await this.call("events_poll", { limit: 200 })).events;
  }

  async userTexts() {
    return (await this.events()).filter(({ role }) => role === "user").map(({ text }) => text);
  }

  connected() {
    return eventually(async () => (await this.call("gateway_status")).connected);
  }

  askPermission(request_id, input_preview = "ls") {
    const params = { request_id, tool_name: "Bash", description: "Run a command", input_preview };
    return this.transport.send({
      jsonrpc: "2.0",
      method: "notifications/claude/channel/permission_request",
      params,
    });
  }
}

export const serve = (home, ...flags) => new McpClient().start(home, "serve", ...flags);
