// What the official conformance suite runs as its client: the real binary, as a person would use it.
import { logIn } from "./support/browser.js";
import { unusedPort } from "./support/net.js";
import { CLAWMCP, scratchHome } from "./support/programs.js";

const { client_id, client_secret } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  redirectUrl: `http://127.0.0.1:${await unusedPort()}/callback`,
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
const home = scratchHome({
  mcp: { servers: { s: { url: process.argv.at(-1), transport: "streamable-http", auth: "oauth", oauth } } },
});
if (client_secret) home.env.CLAWMCP_CLIENT_SECRET = client_secret;

// Told to log in again, a person does so once.
for (const last of [false, true]) {
  await logIn(
    home,
    CLAWMCP,
    "login",
    "s",
    "--store",
    "file",
    ...(client_id ? ["--client-id", client_id] : []),
  );
  const listed = await home.run(CLAWMCP, "call", "s", "--json");
  const outcome = listed.code
    ? listed
    : await home.run(CLAWMCP, "call", "s", JSON.parse(listed.stdout).tools[0].name, "{}");
  console.error(outcome.stderr);
  if (last || !outcome.stderr.includes("clawmcp login")) process.exit(outcome.code);
}
