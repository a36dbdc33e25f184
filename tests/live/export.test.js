// The real Codex, Claude Code and Gemini CLI read what `export` writes, and `import` reads theirs.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { CLAWMCP, peerProgram, scratchHome } from "./support/programs.js";
import { MEMORY, everythingOverHttp } from "./support/servers.js";

const url = `http://127.0.0.1:${await everythingOverHttp("streamableHttp")}/mcp`;
const servers = {
  plain: { command: MEMORY, requestTimeoutMs: 20_000, codex: { defaultToolsApprovalMode: "prompt" } },
  web: { url, transport: "streamable-http", headers: { Authorization: "Bearer ${WEB_TOKEN}" } },
  globbed: { command: MEMORY, toolFilter: { exclude: ["delete_*"] } },
};
const clients = {
  codex: { file: ".codex/config.toml", works: /enabled/ },
  claude: { file: ".claude.json", works: /Connected/ },
  gemini: { file: ".gemini/settings.json", works: /Connected/ },
};

for (const [client, { file, works }] of Object.entries(clients)) {
  test(`${client} lists what export wrote`, async () => {
    const home = scratchHome({ mcp: { servers } });
    after(() => home.run(CLAWMCP, "hub", "stop"));
    Object.assign(home.env, { WEB_TOKEN: "abc", GEMINI_CLI_TRUST_WORKSPACE: "true" });
    fs.mkdirSync(path.dirname(path.join(home.dir, file)), { recursive: true });
    for (const [flags, names] of [
      [
        ["--hub", "--bridge"],
        ["clawmcp", "openclaw"],
      ],
      [[], Object.keys(servers)],
    ]) {
      fs.writeFileSync(
        path.join(home.dir, file),
        (await home.run(CLAWMCP, "export", client, ...flags)).stdout,
      );
      const { stdout, stderr } = await home.run(peerProgram(client), "mcp", "list");
      for (const name of names)
        assert.match(stdout + stderr, new RegExp(`^\\W*${name}\\b.*${works.source}`, "m"));
    }
    await home.run(
      peerProgram(client),
      "mcp",
      "add",
      ...(client === "gemini" ? ["--scope", "user", "theirs", "cat"] : ["theirs", "--", "cat"]),
    );
    assert.match((await home.run(CLAWMCP, "import", client)).stdout, /Imported theirs/);
  });
}
