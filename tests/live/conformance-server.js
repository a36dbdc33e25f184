// The server that the conformance suite's server scenarios expect, on stdio, to stand behind the hub.
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { PHOTO } from "./support/telegram.js";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const text = (text) => ({ type: "text", text });
const image = { type: "image", mimeType: "image/png", data: PHOTO.toString("base64") };
const resource = (uri) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Some text" },
});

async function thrice(method, params) {
  for (const step of [0, 50, 100]) await sleep(50, send({ method, params: params(step) }));
  return [text("Done")];
}

const tools = {
  test_simple_text: () => [text("Some text")],
  test_image_content: () => [image],
  test_audio_content: () => [{ ...image, type: "audio", mimeType: "audio/wav" }],
  test_embedded_resource: () => [resource("test://embedded")],
  test_multiple_content_types: () => [text("Three kinds"), image, resource("test://mixed")],
  test_error_handling: () => [text("It failed, as it should")],
  test_tool_with_logging: () =>
    thrice("notifications/message", (step) => ({ level: "info", data: `At ${step}` })),
  test_tool_with_progress: ({ _meta }) =>
    thrice("notifications/progress", (progress) => ({ ..._meta, progress, total: 100 })),
};
const prompts = {
  test_simple_prompt: () => [text("A prompt")],
  test_prompt_with_arguments: (args) => [text(Object.values(args).join(" and "))],
  test_prompt_with_embedded_resource: (args) => [resource(args.resourceUri)],
  test_prompt_with_image: () => [image],
};
const described = (name) => ({ name, description: name });
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} },
    serverInfo: { name: "fixture", version: "1" },
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ ...described(name), inputSchema: { type: "object" } })),
  }),
  "tools/call": async (params) => ({
    content: await tools[params.name](params),
    isError: params.name === "test_error_handling",
  }),
  "prompts/list": () => ({ prompts: Object.keys(prompts).map(described) }),
  "prompts/get": (params) => ({
    messages: prompts[params.name](params.arguments).map((content) => ({ role: "user", content })),
  }),
  "resources/list": () => ({
    resources: ["static-text", "static-binary", "watched-resource"].map((name) => ({
      ...described(name),
      uri: `test://${name}`,
    })),
  }),
  "resources/templates/list": () => ({
    resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }],
  }),
  "resources/read": ({ uri }) => ({
    contents: [
      uri.includes("binary")
        ? { uri, mimeType: "image/png", blob: image.data }
        : { uri, mimeType: "text/plain", text: uri },
    ],
  }),
  "completion/complete": () => ({ completion: { values: ["one"] } }),
};
readline.createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) send({ id, result: (await answers[method]?.(params)) ?? {} });
});
