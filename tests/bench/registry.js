// `list` and `set` beside `openclaw mcp`, and how they grow with the registry.
import { CLAWMCP, OPENCLAW, scratchHome } from "../live/support/programs.js";
import { medianOf, report, timed } from "./measure.js";

function homeWith(count) {
  const entry = (n) => [
    `server-${n}`,
    { command: "npx", args: ["-y", `package-${n}`], env: { LEVEL: "info" } },
  ];
  return scratchHome({
    mcp: { servers: Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n))) },
  });
}

const commands = {
  list: () => ["list"],
  set: (n) => ["set", "changing", JSON.stringify({ command: `program-${n}` })],
};

async function time(program, count, args, runs) {
  const home = homeWith(count);
  const once = async (n) => {
    const { code, stderr } = await home.run(program, "mcp", ...args(n));
    if (code) throw new Error(stderr);
  };
  await once(-1);
  return medianOf(runs, (n) => timed(() => once(n)));
}

export async function registry() {
  const [beside, growth] = [[], []];
  for (const [name, args] of Object.entries(commands)) {
    const floor = await medianOf(21, () => timed(() => homeWith(0).run("true")));
    beside.push([
      `\`${name}\`, ms`,
      await time(OPENCLAW, 5, args, 5),
      await time(CLAWMCP, 5, args, 21),
      floor,
    ]);
    growth.push([`\`${name}\`, ms`, await time(CLAWMCP, 1000, args, 21), await time(CLAWMCP, 100, args, 21)]);
  }
  report(["Registry of 5 servers", "OpenClaw", "clawmcp", "Starting `true`"], beside);
  report(["Growth", "1,000 servers", "100 servers"], growth);
}
