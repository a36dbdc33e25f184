// A Gateway with a password, TLS and manual pairing.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { serve } from "./support/client.js";
import { Gateway } from "./support/gateway.js";
import { CLAWMCP, OPENCLAW, scratchHome } from "./support/programs.js";

const PASSWORD = "live suite pa$$word";
const gateway = await Gateway.start({
  async configure({ gateway }, home) {
    gateway.auth = { mode: "password", password: "${GATEWAY_PASSWORD}" };
    gateway.tls = { enabled: true };
    fs.writeFileSync(path.join(home.state, ".env"), `GATEWAY_PASSWORD=${PASSWORD}\n`);
  },
});
after(() => gateway.stop());

function remoteHome(settings) {
  const certificate = fs.readFileSync(path.join(gateway.home.state, "gateway/tls/gateway-cert.pem"));
  const tlsFingerprint = new X509Certificate(certificate).fingerprint256;
  const remote = { url: `wss://127.0.0.1:${gateway.port}`, password: PASSWORD, tlsFingerprint, ...settings };
  return scratchHome({ gateway: { mode: "remote", remote } });
}
const list = (home) => home.run(CLAWMCP, "bridge", "conversations_list");

test("a local Gateway's password and certificate are found with no flags", async () => {
  assert.deepEqual(await list(gateway.home), { code: 0, stdout: "No conversations.\n", stderr: "" });
});

test("a remote Gateway needs the right pin and the right password", async () => {
  assert.equal((await list(remoteHome())).code, 0);
  assert.match((await list(remoteHome({ tlsFingerprint: "00".repeat(32) }))).stderr, /not the pinned one/);
  assert.match((await list(remoteHome({ tlsFingerprint: undefined }))).stderr, /tlsFingerprint/);
  assert.match((await list(remoteHome({ password: "wrong" }))).stderr, /AUTH_PASSWORD_MISMATCH/);
});

test("a password in OpenClaw's secret store is read from there", async () => {
  const home = remoteHome({ password: { source: "store", provider: "default", id: "GATEWAY_PASSWORD" } });
  const file = path.join(home.dir, "password");
  fs.writeFileSync(file, PASSWORD, { mode: 0o600 });
  const stored = await home.run(
    OPENCLAW,
    "secrets",
    "store",
    "set",
    "GATEWAY_PASSWORD",
    "--value-file",
    file,
  );
  assert.equal(stored.code, 0, stored.stderr);
  assert.equal((await list(home)).stderr, "");
});

test("manual pairing works by the command that the error gives, with no restart", async () => {
  await gateway.home.run(OPENCLAW, "devices", "list");
  await gateway.stop();
  const config = JSON.parse(fs.readFileSync(gateway.home.configFile));
  config.gateway.nodes = { pairing: { autoApproveLocal: false } };
  gateway.home.writeConfig(config);
  await gateway.boot();
  const bridge = await serve(remoteHome());
  const [, command] = /`openclaw (devices approve \S+)`/.exec(await bridge.failure("conversations_list"));
  const approval = await gateway.home.run(OPENCLAW, ...command.split(" "));
  assert.equal(approval.code, 0, approval.stderr);
  await bridge.connected();
  assert.deepEqual(await bridge.call("conversations_list"), { conversations: [] });
  await bridge.close();
});
