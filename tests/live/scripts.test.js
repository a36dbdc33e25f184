// `send` and `run` against the real Gateway: large, binary, many at once, and through a restart.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { Gateway } from "./support/gateway.js";
import { eventually } from "./support/net.js";
import { CLAWMCP } from "./support/programs.js";
import { asRead } from "./support/telegram.js";

const gateway = await Gateway.start();
const { home, telegram } = gateway;
after(() => gateway.stop());

async function pipe(bytes, title) {
  const file = path.join(home.dir, "input");
  fs.writeFileSync(file, bytes);
  const { code, stderr } = await home.run("sh", "-c", '"$0" send "$1" - < "$2"', CLAWMCP, title, file);
  assert.deepEqual([code, stderr], [0, ""]);
  return telegram.requests.findLast(({ method }) => method === "sendDocument").form;
}

test("a gzip arrives byte for byte, under its title", async () => {
  const bytes = gzipSync("a dump\n".repeat(1000));
  const form = await pipe(bytes, "Nightly dump");
  assert.ok(form.includes(bytes.toString("latin1")) && form.includes("Nightly dump"));
});

test("a log of 20 MB arrives as its end, and says so", async () => {
  const form = await pipe(`${"a line\n".repeat(3_000_000)}the last line\n`, "Build log");
  assert.match(form.slice(0, 1000) + form.slice(-1000), /Build log\s+This is only its end/);
  assert.ok(form.includes("a line\nthe last line\n"));
});

test("run sends the outcome and the last lines in one message", async () => {
  const { code } = await home.run(CLAWMCP, "run", "--", "sh", "-c", "seq 100; echo 'Vec<String>'; exit 3");
  assert.equal(code, 3);
  const [message, ...others] = telegram.sent("exit code 3");
  assert.match(asRead(message), /\n100\nVec<String>/);
  assert.deepEqual(others, []);
});

test("Ctrl-C stops the whole script, and `run` still reports it", async () => {
  const tmux = (...args) => home.run("tmux", "-S", path.join(home.dir, "tmux.sock"), ...args);
  const has = (file) => fs.existsSync(path.join(home.dir, file));
  for (const [command, isRunning] of [
    ["confirm Interrupted?", () => telegram.sent("Interrupted?")[0]],
    ["watch --demo >events", () => has("events") && fs.statSync(`${home.dir}/events`).size],
    ["run -- sh -c 'touch started; exec sleep 60'", () => has("started")],
  ]) {
    const script = `'${CLAWMCP}' ${command}; touch went-on`;
    await tmux("new-session", "-d", "-c", home.dir, "bash", "-c", script);
    await eventually(isRunning);
    await tmux("send-keys", "C-c");
    await eventually(async () => (await tmux("has-session")).code !== 0);
    assert.ok(!has("went-on"), command);
  }
  assert.equal(telegram.sent("signal 2").length, 1);
});

test("forty sends that start while the Gateway restarts all arrive, once", async () => {
  await gateway.stop();
  const earlier = telegram.sent(" ended").length;
  const texts = Array.from({ length: 40 }, (_, number) => `job ${number} ended`);
  await Promise.all([gateway.boot(), ...texts.map((text) => home.run(CLAWMCP, "send", text))]);
  const arrived = telegram.sent(" ended").slice(earlier).map(asRead);
  assert.deepEqual(arrived.toSorted(), texts.toSorted());
});
