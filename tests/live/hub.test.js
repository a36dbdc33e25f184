// The hub, between the official client and the official servers, and under the conformance suite.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { McpClient } from "./support/client.js";
import { eventually, httpServer } from "./support/net.js";
import { peerProgram, scratchHome } from "./support/programs.js";
import { EVERYTHING, MEMORY, everythingOverHttp, listeningServer } from "./support/servers.js";

const [sse, streamable] = await Promise.all(["sse", "streamableHttp"].map(everythingOverHttp));
const referenceHome = () =>
  scratchHome({
    mcp: {
      servers: {
        all: { command: EVERYTHING },
        sse: { url: `http://127.0.0.1:${sse}/sse` },
        http: { url: `http://127.0.0.1:${streamable}/mcp`, transport: "streamable-http" },
        memory: {
          command: "sh",
          args: ["-c", `echo >> starts; exec ${MEMORY}`],
          env: { MEMORY_FILE_PATH: "${HOME}/memory" },
        },
      },
    },
  });
const allReady = (client) =>
  eventually(async () => (await client.call("hub_status")).servers.every(({ state }) => state === "ready"));

const ways = {
  stdio: (home) => new McpClient().start(home, "hub"),
  "a shared hub": (home) => new McpClient().start(home, "hub", "--shared", "--linger", "1"),
  HTTP: async (home) => new McpClient().overHttp(await listeningServer(home, "hub")),
};
for (const [way, connect] of Object.entries(ways)) {
  test(`the official client uses both reference servers over ${way}`, async () => {
    const client = await connect(referenceHome());
    await allReady(client);
    await client.listTools();
    await client.call("memory__create_entities", {
      entities: [{ name: "a", entityType: "t", observations: [] }],
    });
    assert.equal((await client.call("memory__read_graph")).entities[0].name, "a");
    for (const server of ["all", "sse", "http"]) {
      assert.equal((await client.attempt(`${server}__get-tiny-image`)).content[1].type, "image");
      const steps = [];
      const slow = {
        name: `${server}__trigger-long-running-operation`,
        arguments: { duration: 0.6, steps: 3 },
      };
      await client.callTool(slow, undefined, { onprogress: ({ progress }) => steps.push(progress) });
      assert.deepEqual(steps.slice(0, 2), [1, 2]);
      assert.equal((await client.getPrompt({ name: `${server}__simple-prompt` })).messages.length, 1);
    }
    const { uri } = (await client.listResources()).resources.find(({ uri }) =>
      uri.startsWith("clawmcp://http/"),
    );
    assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
    await client.close();
  });
}

test("sampling and elicitation reach a client on stdio that offers them", async () => {
  const client = new McpClient({ sampling: {}, elicitation: {} });
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    model: "m",
    role: "assistant",
    content: { type: "text", text: "sampled" },
  }));
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "elicited" } }));
  await allReady(await client.start(referenceHome(), "hub"));
  for (const server of ["all", "sse", "http"]) {
    await eventually(async () =>
      (await client.listTools()).tools.some(({ name }) => name === `${server}__trigger-sampling-request`),
    );
    assert.match(
      JSON.stringify(await client.attempt(`${server}__trigger-sampling-request`, { prompt: "p" })),
      /sampled/,
    );
    assert.match(JSON.stringify(await client.attempt(`${server}__trigger-elicitation-request`)), /elicited/);
  }
  await client.close();
});

test("the official client lists the hub, whatever one server's schemas are", async () => {
  const object = (fields) => ({ type: "object", ...fields });
  const outputs = [
    { $ref: "#/gone" },
    { type: "str" },
    { pattern: "(?i)a" },
    { pattern: "\\-" },
    { required: true },
    { enum: [] },
    { nullable: true },
  ];
  const tools = [
    ...[{}, object({ required: null }), object({ properties: { a: true } }), { type: "array" }].map(
      (inputSchema) => ({ inputSchema }),
    ),
    ...outputs.map((a) => ({ inputSchema: object(), outputSchema: object({ properties: { a } }) })),
    {
      inputSchema: object(),
      description: null,
      annotations: { readOnlyHint: "yes" },
      icons: [{}],
      outputSchema: { type: "array" },
    },
  ].map((tool, n) => ({ name: `t${n}`, ...tool }));
  const hello = {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "s", version: "1" },
  };
  const url = await httpServer((request, body, response) => {
    const { id, method } = JSON.parse(String(body) || "{}");
    if (id === undefined) return response.writeHead(request.method === "POST" ? 202 : 405).end();
    const result = method === "initialize" ? hello : { tools };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const client = await new McpClient().start(
    scratchHome({ mcp: { servers: { s: { url, transport: "streamable-http" } } } }),
    "hub",
  );
  assert.equal(
    (await client.listTools()).tools.filter(({ name }) => name.startsWith("s__")).length,
    tools.length - 1,
  );
  await client.close();
});

test("fifty clients start each server once, and lose no answer", async () => {
  const home = referenceHome();
  const hub = await listeningServer(home, "hub");
  const clients = await Promise.all(Array.from({ length: 50 }, () => new McpClient().overHttp(hub)));
  await allReady(clients[0]);
  const use = async (client, n) => {
    for (let call = 0; call < 20; call++) {
      assert.equal(
        (await client.attempt("all__echo", { message: `${n}.${call}` })).content[0].text,
        `Echo: ${n}.${call}`,
      );
    }
    await client.call("memory__read_graph");
    await client.close();
  };
  await Promise.all(clients.map(use));
  assert.equal(fs.readFileSync(path.join(home.dir, "starts"), "utf8"), "\n");
});

// docs/reference/hub.md says why each of these does not apply.
const INAPPLICABLE = [
  "elicitation-sep1034-defaults",
  "elicitation-sep1330-enums",
  "tools-call-elicitation",
  "tools-call-sampling",
];

test("the conformance suite's server scenarios pass through the hub", async () => {
  const home = scratchHome({
    mcp: {
      servers: { s: { command: "node", args: [path.join(import.meta.dirname, "conformance-server.js")] } },
    },
  });
  const hub = await listeningServer(home, "hub");
  const proxy = await httpServer((request, body, response) => {
    const sent = String(body).replace(/"name":"test_/g, '"name":"s__test_');
    const headers = { ...request.headers, ...hub.headers, "content-length": Buffer.byteLength(sent) };
    const forwarded = http.request(hub.url, { method: request.method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer
        .on("data", (chunk) => response.write(String(chunk).replaceAll("s__test_", "test_")))
        .on("close", () => response.end());
    });
    forwarded.on("error", () => response.destroy()).end(sent);
  });
  const { stdout } = await home.run(peerProgram("conformance"), "server", "--url", `${proxy}/mcp`);
  const named = (mark) =>
    [...stdout.matchAll(new RegExp(`^${mark} ([\\w-]+):`, "gm"))].map(([, name]) => name).sort();
  assert.deepEqual([named("✗"), named("✓").length], [INAPPLICABLE, 26], stdout.slice(-2000));
});
