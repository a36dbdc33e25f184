// `send`, `ask`, `confirm` and the inbox with no plugin, on Telegram with taps and on iMessage and Slack with text.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import { CHATS, startChannels } from "./support/channels/index.js";
import { eventually, sleep } from "./support/net.js";
import { CLAWMCP } from "./support/programs.js";
import { GUEST, OWNER, questionId } from "./support/telegram.js";

const { gateway, services, chat } = await startChannels();
const { home, telegram } = gateway;
after(() => gateway.stop());

const run = (...args) => home.run(CLAWMCP, ...args);
const ask = (...args) => run(...args, "--timeout", "60s");
const isRunning = (command) => Promise.race([command.then(() => false), sleep(1500, true)]);
const shown = (words) => eventually(() => telegram.sent(words)[0], 30_000);

test("a notice reaches an owner who has never written, though a guest has", async () => {
  await gateway.chat("hello", { from: GUEST });
  assert.deepEqual(await run("send", "release finished: 0"), { code: 0, stdout: "", stderr: "" });
  assert.equal(Number(telegram.sent("release finished: 0")[0].chat_id), OWNER);
});

test("a log arrives as it was, and a long one as a file", async () => {
  const pipe = (source) => home.run("sh", "-c", `${source} | "$0" send`, CLAWMCP);
  await pipe(String.raw`printf '\033[31m__init__.py\033[0m <stdin>\nMEDIA:/etc/hostname\n'`);
  assert.match(telegram.sent("__init__")[0].text, /__init__\.py &lt;stdin&gt;\nMEDIA:\/etc\/hostname/);
  assert.equal((await pipe("seq 5000")).stderr, "");
  assert.match(telegram.requests.find(({ method }) => method === "sendDocument").form, /4999\n5000/);
});

test("on Telegram, the owner's taps answer and a guest's do not", async () => {
  await gateway.chat("hello");
  const confirming = ask("confirm", "Deploy to production?");
  const message = await shown("Deploy to production");
  telegram.tap(message, "No", GUEST);
  assert.ok(await isRunning(confirming));
  telegram.tap(message, "Yes");
  assert.equal((await confirming).code, 0);

  const asking = ask("ask", "Which branch?", "--choice", "main", "--choice", "next");
  const question = await shown("Which branch?");
  telegram.tap(question, "main", GUEST);
  assert.ok(await isRunning(asking));
  telegram.tap(question, "next");
  assert.deepEqual(await asking, { code: 0, stdout: "next\n", stderr: "" });
});

test("with two processes asking, a plain message answers neither, and a quote answers one", async () => {
  await sleep(3000);
  const [first, second] = [ask("ask", "First name?"), ask("ask", "Second name?")];
  const questions = [await shown("First name?"), await shown("Second name?")];
  await sleep(1000);
  telegram.write("plain");
  await shown("not taken as an answer");
  telegram.write("two", { quote: questions[1] });
  telegram.write(`${questionId(questions[0].text)} one`);
  assert.deepEqual([(await first).stdout, (await second).stdout], ["one\n", "two\n"]);
});

test("a plain yes under a newer prompt of OpenClaw's own is no answer", async () => {
  await sleep(5000);
  const confirming = ask("confirm", "Drop the tables?");
  const id = questionId((await shown("Drop the tables?")).text);
  // A group has a session of its own, so the owner's next message does not wait behind this one.
  telegram.write("please-run:other", { from: GUEST, group: -100, topic: 7 });
  await eventually(() => telegram.sent("echo other").find(({ chat_id }) => Number(chat_id) === OWNER));
  await gateway.chat("yes");
  await shown(`To answer question ${id}`);
  await gateway.chat(`no ${id}`);
  assert.equal((await confirming).code, 1);
  const [approval] = JSON.parse((await run("approvals", "--json")).stdout).approvals;
  await gateway.answered(() => run("approvals", "deny", approval.id));
});

test("silence exits with 2, and the question says that it timed out", async () => {
  assert.equal((await run("confirm", "Anyone there?", "--timeout", "3s")).code, 2);
  assert.ok(
    telegram.requests.some(
      ({ method, text }) => method === "editMessageText" && /Anyone there[^]*timed out/.test(text),
    ),
  );
});

for (const channel of ["imessage", "slack"]) {
  test(`on ${channel}, the owner's words answer and a guest's do not`, async () => {
    const service = services[channel];
    const posted = (words) => eventually(() => service.sent(words)[0], 30_000);
    await chat(channel, "hello");
    await chat(channel, "me too", { who: "guest" });
    await run("send", "release finished: 1");
    assert.equal((await posted("release finished: 1")).chat, CHATS[channel].chat);

    const confirming = ask("confirm", "Deploy?");
    const id = questionId((await posted("Deploy?")).text);
    await chat(channel, `yes ${id}`, { who: "guest" });
    assert.ok(await isRunning(confirming));
    await chat(channel, `no ${id}`);
    assert.equal((await confirming).code, 1);

    const asking = ask("ask", "Which branch?", "--choice", "main", "--choice", "next");
    await posted("Which branch?");
    await sleep(1000);
    await chat(channel, "2");
    assert.equal((await asking).stdout, "next\n");
  });
}

test("a name that two people have sends nothing, and the list says how to tell them apart", async () => {
  const { code, stderr } = await run("send", "--to", "guest", "for one guest");
  assert.deepEqual([code, [telegram, services.slack].flatMap((each) => each.sent("for one guest"))], [1, []]);
  assert.match(stderr, new RegExp(`telegram:${GUEST}`));
  assert.equal((await run("send", "--to", `telegram:${GUEST}`, "for one guest")).stderr, "");
  assert.equal(Number(telegram.sent("for one guest")[0].chat_id), GUEST);
});

test("an inbox delivers what was written after it was killed, and its standby takes over", async () => {
  const watch = () => {
    const child = spawn(CLAWMCP, ["watch", "--inbox", "work", "--brief", "--exec", "cat"], { env: home.env });
    const texts = () =>
      child.out
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line).text);
    Object.assign(child, { out: "", err: "", texts });
    child.stdout.on("data", (text) => (child.out += text));
    child.stderr.on("data", (text) => (child.err += text));
    return eventually(() => child.err.includes("Watching") && child);
  };
  const kill = async (child) => (await sleep(1000), child.kill("SIGKILL"), once(child, "exit"));
  const first = await watch();
  await gateway.chat("while up");
  await kill(first);
  await gateway.chat("while down 1");
  await gateway.chat("while down 2");
  const [second, standby] = [await watch(), await watch()];
  await gateway.chat("while both run");
  await kill(second);
  await gateway.chat("after the takeover");
  await kill(standby);
  assert.match(standby.err, /standby/);
  assert.deepEqual(
    [first, second, standby].map((child) => child.texts()),
    [["while up"], ["while down 1", "while down 2", "while both run"], ["after the takeover"]],
  );
});
