// An MCP server with a view. The view does only the handshake: tests act inside its frame.
import fs from "node:fs";
import readline from "node:readline";

const [name, ...connectDomains] = process.argv.slice(2);
const note = (line) => fs.appendFileSync(name, `${line}\n`);

const VIEW = `<!doctype html><pre id="heard"></pre><script>
  const waiting = new Map();
  window.ask = (method, params) => new Promise((resolve) => {
    waiting.set(waiting.size, resolve);
    parent.postMessage({ jsonrpc: "2.0", id: waiting.size - 1, method, params }, "*");
  });
  onmessage = ({ data }) => data.method ? heard.append(JSON.stringify(data.params)) : waiting.get(data.id)(data);
  ask("ui/initialize", {}).then(() => {
    heard.append("ready");
    parent.postMessage({ jsonrpc: "2.0", method: "ui/notifications/initialized" }, "*");
  });
</script>`;

const properties = { action: { type: "string" }, count: { type: "integer" }, loud: { type: "boolean" } };
const tool = (name, ui, description) => ({
  name,
  description,
  inputSchema: { type: "object", properties },
  _meta: { ui },
});
const tools = [
  tool("show", { resourceUri: "ui://test/view" }),
  tool("wrong_type", { resourceUri: "ui://test/plain" }),
  tool("button", { visibility: ["app"] }),
  tool("model_only", { visibility: ["model"] }, "<script>alert(2)</script>"),
  tool(`own_${name}`, {}),
];

const answers = {
  initialize({ protocolVersion, capabilities }) {
    note(`started with ${Object.keys(capabilities.extensions ?? {})}`);
    return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name, version: "1" } };
  },
  "tools/list": () => ({ tools }),
  "tools/call"(call) {
    note(`called ${call.name}`);
    if (call.arguments?.action === "crash") process.exit(3);
    if (call.arguments?.action === "slow") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
    return { content: [{ type: "text", text: `<b>got</b> ${JSON.stringify(call.arguments)}` }] };
  },
  "resources/read"({ uri }) {
    const mimeType = uri.endsWith("view") ? "text/html;profile=mcp-app" : "text/html";
    const ui = { csp: { connectDomains }, permissions: { camera: {}, microphone: {}, geolocation: {} } };
    return { contents: [{ uri, mimeType, text: `${VIEW}<!-- ${name} -->`, _meta: { ui } }] };
  },
};

for await (const line of readline.createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined)
    console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method]?.(params) ?? {} }));
}
