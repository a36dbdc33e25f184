// The manual's set-up for a chat whose agent has no tools and stays silent.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { eventually, httpServer, sleep } from "./support/net.js";
import { CLAWMCP } from "./support/programs.js";
import { OWNER } from "./support/telegram.js";

const requests = [];
const modelUrl = await httpServer((_request, body, response) => {
  requests.push(JSON.parse(body));
  const delta = { content: "The agent's own words" };
  const chunk = JSON.stringify({ id: "answer", choices: [{ index: 0, delta, finish_reason: "stop" }] });
  response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
});
const gateway = await Gateway.start({
  configure(config) {
    config.models.providers.local.baseUrl = `${modelUrl}/v1`;
    config.agents.ownership = "explicit";
    config.agents.entries = { main: {}, quiet: { tools: { deny: ["*"] } } };
    config.bindings = [
      { agentId: "quiet", match: { channel: "telegram", peer: { kind: "direct", id: `${OWNER}` } } },
      { agentId: "main", match: { channel: "telegram" } },
    ];
    config.session.sendPolicy = { rules: [{ action: "deny", match: { rawKeyPrefix: "agent:quiet:" } }] };
  },
});
after(() => gateway.stop());

test("a typed answer counts, and the agent has no tools and says nothing", async () => {
  const { home, telegram } = gateway;
  telegram.write("hello");
  await eventually(() => requests.length, 120_000);
  await sleep(5000);
  const asking = home.run(CLAWMCP, "ask", "Which branch?", "--timeout", "40s");
  await eventually(() => telegram.sent("Which branch?")[0], 20_000);
  telegram.write("main");
  assert.deepEqual(await asking, { code: 0, stdout: "main\n", stderr: "" });
  await sleep(5000);
  assert.deepEqual(
    requests.flatMap(({ tools }) => tools ?? []),
    [],
  );
  assert.deepEqual(
    telegram
      .sent("")
      .map(({ text }) => text)
      .filter((text) => !text.includes("Which branch?")),
    [],
  );
});
