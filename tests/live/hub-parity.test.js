// The same calls, made directly and through `hub --shared`, from two folders, with the official servers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { McpClient } from "./support/client.js";
import { eventually, sleep } from "./support/net.js";
import { CLAWMCP, peerProgram, pythonProgram, scratchHome } from "./support/programs.js";
import { EVERYTHING, MEMORY, everythingBehindAProxy } from "./support/servers.js";
import { Desk } from "./support/terminal.js";

const FILESYSTEM = peerProgram("mcp-server-filesystem");
const SERVERS = {
  files: { command: FILESYSTEM, args: ["."] },
  git: { command: pythonProgram("mcp-server-git") },
  memory: { command: "sh", args: ["-c", `MEMORY_FILE_PATH="$PWD/memory.jsonl" exec ${MEMORY}`] },
  everything: { command: EVERYTHING },
  db: { command: pythonProgram("mcp-server-sqlite"), args: ["--db-path", "app.db"] },
};
const callsIn = (name) => [
  ["files", "write_file", { path: "note.txt", content: name }],
  ["files", "list_allowed_directories", {}],
  ["memory", "create_entities", { entities: [{ name, entityType: "folder", observations: [] }] }],
  ["memory", "read_graph", {}],
  ["db", "create_table", { query: `CREATE TABLE ${name} (id INTEGER)` }],
  ["db", "list_tables", {}],
  ["git", "git_status", { repo_path: "." }],
  ["everything", "get-sum", { a: 2, b: 3 }],
];

/** A home with two repositories, whose clients have the servers directly or through the hub. */
function homeFor(way) {
  const home = scratchHome({ mcp: { servers: SERVERS } });
  for (const name of ["one", "two"]) {
    execFileSync("git", ["init", "--quiet", "--initial-branch", name, path.join(home.dir, name)]);
  }
  after(() => home.run(CLAWMCP, "hub", "stop"));
  const entries = way === "direct" ? SERVERS : { clawmcp: { command: CLAWMCP, args: ["hub", "--shared"] } };
  const route = (server, tool) => (way === "direct" ? [server, tool] : ["clawmcp", `${server}__${tool}`]);
  return { home, entries, route };
}

function filesIn(home) {
  const found = {};
  for (const folder of ["", "one", "two"]) {
    for (const name of ["note.txt", "memory.jsonl", "app.db"]) {
      const file = path.join(home.dir, folder, name);
      if (fs.existsSync(file)) found[path.join(folder, name)] = fs.readFileSync(file, "latin1");
    }
  }
  return found;
}

async function assertSame(work) {
  const outcomes = [];
  for (const way of ["direct", "hub"]) {
    const setting = homeFor(way);
    const results = JSON.stringify(await work(setting)).replaceAll(setting.home.dir, "HOME");
    outcomes.push({ results: JSON.parse(results), files: filesIn(setting.home) });
  }
  assert.deepEqual(outcomes[1], outcomes[0]);
  assert.equal(Object.keys(outcomes[0].files).length, 6);
  return JSON.stringify(outcomes[0].results);
}

for (const hasRoots of [true, false]) {
  test(`the official client ${hasRoots ? "with" : "without"} roots cannot tell the hub`, async () => {
    const results = await assertSame(async ({ home, entries, route }) => {
      const results = [];
      const open = [];
      for (const name of ["one", "two"]) {
        const dir = path.join(home.dir, name);
        const clients = {};
        for (const [key, entry] of Object.entries(entries)) {
          const client = new McpClient({ elicitation: {}, ...(hasRoots && { roots: {} }) });
          const roots = [dir, home.state].map((folder) => ({ uri: pathToFileURL(folder).href, name }));
          if (hasRoots) client.setRequestHandler(ListRootsRequestSchema, () => ({ roots }));
          client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name } }));
          open.push((clients[key] = await client.startEntry({ ...home, dir }, entry)));
        }
        const call = ([server, tool, input]) => {
          const [key, full] = route(server, tool);
          return clients[key].attempt(full, input);
        };
        // The filesystem server takes up its roots a moment after it has started.
        await call(callsIn(name)[1]);
        await sleep(500);
        for (const each of [...callsIn(name), ["everything", "trigger-elicitation-request", {}]]) {
          results.push(await call(each));
        }
        if (hasRoots) results.push(await call(["everything", "get-roots-list", {}]));
      }
      await Promise.all(open.map((client) => client.close()));
      return results;
    });
    assert.doesNotMatch(results, /"isError":true/);
    assert.equal(results.includes("HOME/.openclaw"), hasRoots);
  });
}

const REAL_CLIENTS = {
  claude: {
    configure(home, entries) {
      fs.writeFileSync(path.join(home.dir, "mcp.json"), JSON.stringify({ mcpServers: entries }));
      const allowed = Object.keys(entries).map((key) => `mcp__${key}`);
      return ["--permission-mode", "default", "--mcp-config", "../mcp.json", "--allowedTools", ...allowed];
    },
    step: ([key, tool], input) => ({ name: `mcp__${key}__${tool}`, input }),
    results: ({ messages }) =>
      messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === "tool_result")
        .map(({ content }) =>
          JSON.stringify(content).replace(/\s*<system-reminder>.*<\/system-reminder>/s, ""),
        ),
  },
  codex: {
    configure(home, entries) {
      for (const [key, { command, args = [] }] of Object.entries(entries)) {
        const lines = [
          `[mcp_servers.${key}]`,
          `command = ${JSON.stringify(command)}`,
          `args = ${JSON.stringify(args)}`,
        ];
        lines.push("required = true", "startup_timeout_sec = 60", 'default_tools_approval_mode = "approve"');
        fs.appendFileSync(path.join(home.dir, ".codex/config.toml"), `${lines.join("\n")}\n`);
      }
      return [];
    },
    step: ([key, tool], input) => ({ namespace: `mcp__${key}`, name: tool.replaceAll("-", "_"), input }),
    results: ({ input }) =>
      input
        .filter(({ type }) => type === "function_call_output")
        .map(({ output }) => JSON.stringify(output).replace(/Wall time: [\d.]+ seconds/, "")),
  },
};

for (const [client, { configure, step, results: resultsIn }] of Object.entries(REAL_CLIENTS)) {
  test(`${client} in its terminal cannot tell the hub`, async (context) => {
    const results = await assertSame(async ({ home, entries, route }) => {
      const desk = await Desk.start(home);
      const args = configure(home, entries);
      const results = [];
      for (const name of ["one", "two"]) {
        const ui = await desk.open(context, client, name, ...args);
        await sleep(6000);
        const calls = callsIn(name);
        if (client === "claude") calls.push(["everything", "get-roots-list", {}]);
        await ui.turn(
          ...calls.map(([server, tool, input]) => step(route(server, tool), input)),
          "all called",
        );
        await ui.shows(/all called/, 90_000);
        results.push(resultsIn(ui.model.requests.at(-1)));
        assert.match(ui.lastRequest(), /Everything Server/, "the model has the server's instructions");
      }
      return results;
    });
    assert.match(results, /HOME\/one.*On branch one.*sum of 2 and 3.*HOME\/two.*On branch two/);
  });
}

test("Claude Code shows an older server's form, and the call outlasts its timeout meanwhile", async (context) => {
  const { home, entries } = homeFor("hub");
  home.writeConfig({ mcp: { servers: { everything: { command: EVERYTHING, requestTimeoutMs: 3000 } } } });
  const desk = await Desk.start(home);
  const ui = await desk.open(context, "claude", "one", ...REAL_CLIENTS.claude.configure(home, entries));
  await ui.turn({ name: "mcp__clawmcp__everything__trigger-elicitation-request", input: {} }, "form closed");
  await ui.shows(/Please provide inputs/);
  await sleep(6000);
  await ui.press("Escape");
  await eventually(() => /User cancelled the elicitation/.test(ui.lastRequest()));
});

test("Claude Code's long call finishes although its server is edited meanwhile", async (context) => {
  const { home, entries } = homeFor("hub");
  const everything = { command: EVERYTHING, requestTimeoutMs: 3000 };
  home.writeConfig({ mcp: { servers: { everything } } });
  const desk = await Desk.start(home);
  const ui = await desk.open(context, "claude", "one", ...REAL_CLIENTS.claude.configure(home, entries));
  const name = "mcp__clawmcp__everything__trigger-long-running-operation";
  await ui.turn({ name, input: { duration: 15, steps: 15 } }, "it has ended");
  await sleep(2000);
  await home.run(CLAWMCP, "set", "everything", JSON.stringify({ ...everything, env: { EDITED: "yes" } }));
  await ui.shows(/it has ended/);
  assert.match(ui.lastRequest(), /Long running operation completed/);
  await ui.turn({ name: "mcp__clawmcp__everything__get-env", input: {} }, "it is new");
  await ui.shows(/it is new/);
  assert.match(ui.lastRequest(), /EDITED/);
});

test("the hub that Codex starts reaches a server through the proxy", async (context) => {
  const { home } = homeFor("hub");
  const { entry, variables } = await everythingBehindAProxy();
  home.writeConfig({ mcp: { servers: { far: entry } } });
  Object.assign(home.env, variables);
  const desk = await Desk.start(home);
  const { stdout } = await home.run(CLAWMCP, "export", "codex", "--hub");
  const approval = 'default_tools_approval_mode = "approve"';
  fs.appendFileSync(path.join(home.dir, ".codex/config.toml"), `\n${stdout}${approval}\n`);
  const ui = await desk.open(context, "codex", "one");
  await ui.turn(REAL_CLIENTS.codex.step(["clawmcp", "far__get-sum"], { a: 2, b: 3 }), "it has ended");
  await ui.shows(/it has ended/);
  assert.match(ui.lastRequest(), /sum of 2 and 3/);
});
