// OAuth against the official conformance suite, and logins shared with the real OpenClaw.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { logIn } from "./support/browser.js";
import { oauthServer } from "./support/oauth-server.js";
import { CLAWMCP, OPENCLAW, peerProgram, scratchHome } from "./support/programs.js";

const suite = scratchHome();
Object.assign(suite.env, { CLAWMCP, CLAWMCP_PEERS: process.env.CLAWMCP_PEERS });
const conformance = (...args) => suite.run(peerProgram("conformance"), ...args);
const scenarios = (await conformance("list")).stdout.match(/auth\/\S+(?= \[(?!extension))/g);

test("the suite has its 19 OAuth scenarios", () => assert.equal(scenarios.length, 19));
for (const scenario of scenarios) {
  test(scenario, async () => {
    const command = `node ${path.join(import.meta.dirname, "conformance-client.js")}`;
    const { code, stdout, stderr } = await conformance(
      "client",
      "--scenario",
      scenario,
      "--command",
      command,
    );
    assert.ok(code === 0 && /0 failed, 0 warnings/.test(stdout + stderr), (stdout + stderr).slice(-2500));
  });
}

for (const [maker, ...flags] of [[CLAWMCP, "--store", "openclaw"], [OPENCLAW]]) {
  test(`a login by ${path.basename(maker)} serves both programs, across a refresh by each`, async () => {
    const server = await oauthServer();
    const home = scratchHome({
      mcp: { servers: { "my docs": { url: server.url, transport: "streamable-http", auth: "oauth" } } },
    });
    const succeeds = async (program, ...args) => {
      const { code, stdout, stderr } = await home.run(program, "mcp", ...args, "--json");
      assert.equal(code, 0, stderr);
      return JSON.parse(stdout);
    };
    await logIn(home, maker, "mcp", "login", "my docs", ...flags);
    for (const order of [
      [CLAWMCP, OPENCLAW],
      [OPENCLAW, CLAWMCP],
    ]) {
      server.withdrawAccessToken();
      for (const program of order) assert.deepEqual((await succeeds(program, "probe")).tools, ["my-docs__t"]);
    }
    assert.equal(server.refreshes, 2);
    const authStatus = async (program) => (await succeeds(program, "status")).servers[0].authStatus;
    assert.deepEqual(await authStatus(CLAWMCP), { ...(await authStatus(OPENCLAW)), store: "openclaw" });
    await home.run(CLAWMCP, "logout", "my docs");
    assert.equal((await authStatus(OPENCLAW)).state, "unauthenticated");
  });
}
