// The registry beside `openclaw mcp`, on the official reference servers.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { eventually, sleep } from "./support/net.js";
import { CLAWMCP, OPENCLAW, ROOT, scratchHome } from "./support/programs.js";
import { EVERYTHING, MEMORY, everythingOverHttp, mutualTls } from "./support/servers.js";

const [ssePort, httpPort] = await Promise.all(["sse", "streamableHttp"].map(everythingOverHttp));
const [sse, http] = [`http://127.0.0.1:${ssePort}/sse`, `http://127.0.0.1:${httpPort}/mcp`];

async function succeeds(home, program, ...args) {
  const { code, stdout, stderr } = await home.run(program, "mcp", ...args);
  assert.equal(code, 0, stderr);
  return stdout;
}

/** Every key of `theirs`, with its value, is in `ours`. Sentences and times are each program's own. */
function assertAgrees(ours, theirs, where) {
  if (typeof theirs !== "object") return assert.equal(ours, theirs, where);
  if (Array.isArray(theirs)) assert.equal(ours?.length, theirs.length, `${where}: ${JSON.stringify(ours)}`);
  for (const [key, value] of Object.entries(theirs)) {
    if (["message", "approvalHint", "generatedAt"].includes(key))
      assert.equal(typeof ours[key], "string", where);
    else assertAgrees(ours?.[key], value, `${where}.${key}`);
  }
}

const configs = {
  healthy: {
    Ev: { command: EVERYTHING, requestTimeoutMs: 20_000, supportsParallelToolCalls: true },
    "9 odd.name": {
      command: MEMORY,
      cwd: "/",
      requestTimeoutMs: 20_000,
      codex: { defaultToolsApprovalMode: "prompt" },
    },
    ev: { url: sse, toolFilter: { include: ["get-*", "resources_*"], exclude: ["get-env"] } },
    "a-server-whose-name-is-longer-than-thirty": {
      url: `${http}?token=abc`,
      transport: "streamable-http",
      sslVerify: false,
    },
    off: { command: "absent", args: ["--api-key", "abc", "--token=def"], enabled: false },
  },
  broken: {
    missing: { command: "absent", env: { API_KEY: "abc" }, toolFilter: {} },
    wrong: { url: http },
    unreachable: {
      url: "https://user:pass@127.0.0.1:1/",
      clientCert: "/absent.pem",
      clientKey: "/absent.key",
    },
    login: { url: "http://127.0.0.1:1/", auth: "oauth", headers: { Authorization: "Bearer abc" } },
  },
};
for (const [name, servers] of Object.entries(configs)) {
  test(`status, doctor and probe agree with OpenClaw on ${name} servers`, async () => {
    const home = scratchHome({ mcp: { servers } });
    for (const args of [["status"], ["doctor"], ["doctor", "--probe"], ["probe"]]) {
      const results = [];
      for (const program of [CLAWMCP, OPENCLAW]) {
        const { code, stdout } = await home.run(program, "mcp", ...args, "--json");
        const json = JSON.parse(stdout);
        json.diagnostics?.sort((a, b) => a.serverName.localeCompare(b.serverName));
        results.push({ code, json });
      }
      assertAgrees(...results, args.join(" "));
    }
  });
}

test("OpenClaw judges the schema cases as clawmcp does", async () => {
  const cases = JSON.parse(fs.readFileSync(path.join(ROOT, "fixtures/registry/schema-cases.json")));
  const named = Object.entries(cases).flatMap(([verdict, entries]) =>
    entries.map((entry, n) => [`${verdict}${n}`, entry]),
  );
  const home = scratchHome({ mcp: { servers: Object.fromEntries(named) } });
  const { issues } = JSON.parse((await home.run(OPENCLAW, "mcp", "list", "--json")).stdout);
  const faulted = new Set(issues.map((issue) => issue.path.split(".")[2]));
  assert.deepEqual([...faulted].sort(), cases.refused.map((_, n) => `refused${n}`).sort());
});

test("OpenClaw reads what clawmcp writes", async () => {
  const home = scratchHome("// mine\n{mcp: {servers: {$include: 'servers.json5'}}}\n");
  fs.writeFileSync(
    path.join(home.state, "servers.json5"),
    "{old: {command: 'c', timeout: 5, disabled: true}}",
  );
  await home.run(CLAWMCP, "doctor", "--fix");
  await succeeds(home, CLAWMCP, "add", "a", "--url", http, "--include", "echo", "--timeout", "1.5");
  await succeeds(home, CLAWMCP, "add", "b", "--url", sse.replace("/sse", "/SSE"), "--header", "X-Key=abc");
  await succeeds(home, CLAWMCP, "add", "c", "--command", MEMORY, "--approval", "approve");
  await succeeds(
    home,
    CLAWMCP,
    "set",
    "d é",
    "{type: 'http', url: 'https://a.example', toolFilter: {include: []}}",
  );
  const saved = JSON.parse(await succeeds(home, OPENCLAW, "list", "--json"));
  assert.deepEqual(saved, JSON.parse(await succeeds(home, CLAWMCP, "list", "--json", "--reveal")));
  assert.deepEqual(
    [saved.a.transport, saved.b.transport, saved.old.requestTimeoutMs],
    ["streamable-http", "sse", 5000],
  );
});

test("a server with a private authority that demands a client certificate is probed", async () => {
  const home = scratchHome();
  const { port, file } = await mutualTls(httpPort, home.dir);
  const add = (...flags) => home.run(CLAWMCP, "add", "s", "--url", `https://127.0.0.1:${port}/mcp`, ...flags);
  const identity = ["--client-cert", file("client.pem"), "--client-key", file("client.key")];
  assert.match((await add(...identity)).stderr, /NODE_EXTRA_CA_CERTS/);
  assert.match((await add("--ssl-verify", "false")).stderr, /clientCert/);
  home.env.NODE_EXTRA_CA_CERTS = file("authority.pem");
  assert.equal((await add(...identity)).stderr, "");
});

test("while OpenClaw writes too, every edit that was reported as saved is there", async () => {
  const home = scratchHome({});
  const set = async (program, name) =>
    (await home.run(program, "mcp", "set", name, '{"command":"c"}')).code ? [] : [name];
  let [theirs, ours] = [undefined, []];
  (async () =>
    (theirs = [
      ...(await set(OPENCLAW, "x")),
      ...(await set(OPENCLAW, "y")),
      ...(await set(OPENCLAW, "z")),
    ]))();
  for (let round = 0; !theirs; round++, await sleep(2500)) {
    const saved = await Promise.all(Array.from({ length: 8 }, (_, n) => set(CLAWMCP, `s${round}-${n}`)));
    assert.equal(saved.flat().length, 8);
    ours.push(...saved.flat());
  }
  assert.deepEqual(
    Object.keys(JSON.parse(await succeeds(home, OPENCLAW, "list", "--json"))).sort(),
    [...ours, ...theirs].sort(),
  );
});

test("a running Gateway takes up an edit, and keeps it over a restart though the file shrank", async () => {
  const big = { command: "c", args: Array(600).fill("a long argument") };
  const gateway = await Gateway.start({ configure: (config) => (config.mcp = { servers: { big } }) });
  await succeeds(gateway.home, CLAWMCP, "set", "small", '{"command":"c"}');
  await succeeds(gateway.home, CLAWMCP, "unset", "big");
  await eventually(() => /reload.*mcp\.servers\.big/.test(gateway.log));
  await gateway.stop();
  await gateway.boot();
  await gateway.stop();
  assert.deepEqual(Object.keys(JSON.parse(await succeeds(gateway.home, CLAWMCP, "list", "--json"))), [
    "small",
  ]);
});
