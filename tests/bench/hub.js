// The time that a hub adds to a tool call, beside `mcporter serve`.
import fs from "node:fs";
import path from "node:path";
import { CLAWMCP, peerProgram, scratchHome } from "../live/support/programs.js";
import { EVERYTHING } from "../live/support/servers.js";
import { BareClient, median, medianOf, report, timed } from "./measure.js";

export async function hub() {
  const home = scratchHome({ mcp: { servers: { s: { command: EVERYTHING } } } });
  const config = path.join(home.dir, "mcporter.json");
  fs.writeFileSync(
    config,
    JSON.stringify({ imports: [], mcpServers: { s: { command: EVERYTHING, lifecycle: "keep-alive" } } }),
  );
  const mcporter = [peerProgram("mcporter"), "--config", config];
  const sides = [];
  for (const [argv, tool] of [
    [[...mcporter, "serve", "--stdio"], "s__echo"],
    [[CLAWMCP, "hub"], "s__echo"],
    [[EVERYTHING], "echo"],
  ]) {
    const client = await new BareClient(argv, home).initialize();
    await client.request("tools/list", {});
    sides.push({ client, tool, rounds: [] });
  }
  // The sides take turns, so that a busy moment falls on all of them.
  for (let round = 0; round < 15; round++) {
    for (const { client, tool, rounds } of sides) {
      rounds.push(await medianOf(400, () => timed(() => client.call(tool, { message: "hello" }))));
    }
  }
  const [theirs, ours, direct] = sides.map(({ rounds }) => median(rounds));
  await Promise.all(sides.map(({ client }) => client.close()));
  await home.run(...mcporter, "daemon", "stop");
  report(
    ["Hub", "mcporter", "clawmcp", "Direct call"],
    [["Time added to a call, ms", theirs - direct, ours - direct, direct]],
  );
}
