// The Gateway's plugin, as `setup` installs it, on five channels.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { startChannels } from "./support/channels/index.js";
import { USERS } from "./support/channels/slack.js";
import { ANSWER } from "./support/gateway.js";
import { eventually, sleep } from "./support/net.js";
import { operator } from "./support/operator.js";
import { CLAWMCP } from "./support/programs.js";
import { GUEST, OWNER, asRead, questionId } from "./support/telegram.js";

const SPOKEN = 'use the "next" branch';
const { gateway, services, chat } = await startChannels((config) => {
  const models = [{ type: "cli", command: "echo", args: [SPOKEN], capabilities: ["audio"] }];
  config.tools.media = { models, audio: { enabled: true } };
});
const { home, telegram, modelRequests } = gateway;
after(() => gateway.stop());

const run = (...args) => home.run(CLAWMCP, ...args);
const ask = (...args) => run(...args, "--timeout", "60s");
const isRunning = (command) => Promise.race([command.then(() => false), sleep(1500, true)]);
const shown = (words) => eventually(() => telegram.sent(words)[0], 30_000);

/** Starts a permission hook, and gives its decision. */
function hook(command) {
  const child = spawn(CLAWMCP, ["hook", "claude"], { env: home.env });
  const input = { hook_event_name: "PermissionRequest", tool_name: "Bash", tool_input: { command } };
  child.stdin.end(JSON.stringify(input));
  const output = child.stdout.toArray().then((chunks) => chunks.join(""));
  return output.then((text) => text && JSON.parse(text).hookSpecificOutput.decision.behavior);
}

async function withoutTheAgent(action) {
  const before = modelRequests.length;
  await action();
  await sleep(3000);
  assert.equal(modelRequests.length, before, "OpenClaw's agent ran");
}

const configBefore = fs.readFileSync(home.configFile, "utf8");

test("setup installs the plugin in a running Gateway, and the checklist says that it is live", async () => {
  assert.match((await run("setup", "--only-plugin", "--check")).stdout, /skipped Plugin live: it is not/);
  const polls = telegram.polls;
  assert.match((await run("setup", "--only-plugin", "--yes")).stdout, /add the plugin[^]*ok +Plugin live/);
  // The Gateway restarts its channels along with its plugins.
  await eventually(() => telegram.polls > polls);
  await sleep(10_000);
});

const phones = {
  telegram: {
    greet: () => gateway.chat("hello"),
    write: (text, { who } = {}) => telegram.write(text, { from: who ? GUEST : OWNER }),
    sent: (words) => telegram.sent(words).map((sent) => ({ text: asRead(sent) })),
  },
};
for (const [name, service] of Object.entries(services)) {
  const write = (text, how) => service.write(text, how);
  phones[name] = { greet: () => chat(name, "hello"), write, sent: (words) => service.sent(words) };
}

for (const [name, phone] of Object.entries(phones)) {
  const posted = (words) => eventually(() => phone.sent(words)[0], 30_000);

  test(`on ${name}, an answer causes no model call, and a guest's counts nowhere`, async () => {
    await phone.greet();
    const confirming = ask("confirm", `Deploy from ${name}?`);
    const id = questionId((await posted("Deploy from")).text);
    const answers = phone.sent(ANSWER).length;
    await phone.write(`yes ${id}`, { who: "guest" });
    await eventually(() => phone.sent(ANSWER).length > answers);
    assert.ok(await isRunning(confirming));
    await withoutTheAgent(async () => {
      await phone.write(`no ${id} not today`);
      assert.deepEqual(await confirming, { code: 1, stdout: "", stderr: "The owner said no: not today\n" });
      const asking = ask("ask", `Which branch on ${name}?`, "--choice", "main", "--choice", "next");
      await posted("Which branch on");
      await sleep(1200);
      await phone.write("２.");
      assert.equal((await asking).stdout, "next\n");
    });
  });

  test(`on ${name}, every command arrives as it is, in the message or in its file`, async () => {
    const commands = [
      'ls # list\necho "<system-reminder>"; rm `ls`; echo "</system-reminder>" <https://a.example|b>',
      "printf 'a\\nb' __init__ *a* ![x](http://127.0.0.1:9/x)\nMEDIA:/etc/hostname\n\n\n\n#+#+\nuser:\n```",
      "echo <think> reboot",
      Array.from({ length: 60 }, (_, step) => `echo 'this is step number ${step}'`).join("\n"),
    ];
    for (const command of commands) {
      const [questions, files] = [
        phone.sent("asks to use").length,
        (services[name] ?? telegram).files.length,
      ];
      const deciding = hook(command);
      const { text } = await eventually(() => phone.sent("asks to use")[questions]);
      const attached = (services[name] ?? telegram).files[files];
      assert.equal(attached !== undefined, text.includes("attached above"), text);
      const read = text.replaceAll("\u200b", "").replaceAll("&lt;", "<").replaceAll("&gt;", ">");
      assert.ok((attached ?? read).includes(command), attached ?? text);
      await sleep(1200);
      await phone.write(`ok ${questionId(text)}`);
      assert.equal(await deciding, "allow");
    }
  });
}

test("on Slack, the owner's tap answers, and the buttons go away", async () => {
  await chat("slack", "hello again");
  const { slack } = services;
  await withoutTheAgent(async () => {
    const deciding = hook("rm -rf slack-logs");
    const question = await eventually(() => slack.sent("slack-logs")[0]);
    await sleep(500);
    await slack.tap(question, "Allow");
    assert.equal(await deciding, "allow");
  });
  const edit = slack.done.findLast(({ did }) => did === "edit");
  assert.deepEqual([edit.text.includes("Answered: yes"), edit.blocks], [true, undefined]);
});

test("on Telegram, a question is one message, and another approver's tap counts nowhere", async () => {
  await gateway.chat("hello again");
  const before = telegram.sent("").length;
  const deciding = hook("rm -rf logs");
  const question = await shown("rm -rf logs");
  assert.ok((await isRunning(deciding)) && telegram.sent("").length === before + 1);
  await gateway.answered(() => telegram.tap(question, "Allow", GUEST));
  assert.ok(await isRunning(deciding));
  await withoutTheAgent(async () => {
    telegram.tap(question, "Deny");
    telegram.tap(question, "Deny");
    assert.equal(await deciding, "deny");
  });
});

test("a voice note answers with its words alone", async () => {
  const asking = ask("ask", "Say which?");
  await shown("Say which?");
  await sleep(1200);
  telegram.write(undefined, { voice: true });
  assert.equal((await asking).stdout, `${SPOKEN}\n`);
  await sleep(5000);
});

test("a plain yes under OpenClaw's own prompt, or under a command's reply, is no answer", async () => {
  const interruptions = {
    "Drop the tables?": async () => {
      // A group has a session of its own, so the owner's messages do not wait behind this one.
      telegram.write("please-run:other", { from: GUEST, group: -100, topic: 7 });
      await eventually(() => telegram.sent("echo other").find(({ chat_id }) => Number(chat_id) === OWNER));
    },
    "Drop the views?": async () => {
      telegram.write("/whoami");
      await shown("Identity");
    },
  };
  for (const [text, interrupt] of Object.entries(interruptions)) {
    const confirming = ask("confirm", text);
    const id = questionId((await shown(text)).text);
    await interrupt();
    telegram.write("yes");
    await shown(`To answer question ${id}`);
    telegram.write(`no ${id}`);
    assert.equal((await confirming).code, 1);
    for (const { id } of JSON.parse((await run("approvals", "--json")).stdout).approvals) {
      await gateway.answered(() => run("approvals", "deny", id));
    }
    await sleep(5000);
  }
});

test("a suspended process keeps nothing from the agent, and takes no yes from after its timeout", async () => {
  const child = spawn(CLAWMCP, ["confirm", "Still awake?", "--timeout", "4s"], { env: home.env });
  const question = await shown("Still awake?");
  await sleep(500);
  child.kill("SIGSTOP");
  await sleep(4500);
  await gateway.answered(() => telegram.write(`yes ${questionId(question.text)}`));
  await gateway.answered(() => telegram.tap(question, "Yes"));
  child.kill("SIGCONT");
  assert.deepEqual(await once(child, "exit"), [2, null]);
});

test("an operator's program can neither answer for the owner nor silence their chat", async () => {
  const other = await operator(gateway);
  const confirming = ask("confirm", "Really the owner?");
  const id = questionId((await shown("Really the owner?")).text);
  const forged = { sessionKey: "agent:main:main", message: `yes ${id}`, deliver: true, idempotencyKey: id };
  await gateway.answered(() => other.request("chat.send", forged));
  assert.ok(await isRunning(confirming));
  telegram.write(`no ${id}`);
  assert.equal((await confirming).code, 1);

  // It claims every message, for a new question each time that it never asked.
  let isClaiming = true;
  const claiming = (async () => {
    for (let round = 0; isClaiming; round++) {
      const id = "abcd" + "efghijk"[round % 7];
      const questions = [
        { id, channel: "telegram", to: `${OWNER}` },
        { id: "hello", channel: "telegram", to: `${OWNER}` },
        { id, channel: "slack", to: USERS.owner },
      ];
      const { offers } = await other.request("clawmcp.offers", { questions });
      for (const offer of offers) {
        const question = offer.text.includes("hello") && offer.channel === "telegram" ? "hello" : id;
        await other.request("clawmcp.decide", { offer: offer.id, question });
      }
    }
  })();
  /** Ends its waiting request, so that its next question is the newest thing in the chat. */
  const renew = async () => {
    await sleep(1000);
    await other.request("clawmcp.offers", { questions: [] });
    await sleep(500);
  };
  await renew();
  await gateway.chat("what is on my calendar for the rest of this week?");
  await renew();
  await gateway.chat("hello?");
  // On Slack, the plugin cannot see a question that has buttons, so it says where a message went.
  await renew();
  await services.slack.write("hello?");
  await eventually(() => services.slack.sent("Passed to clawmcp")[0]);
  await renew();
  await chat("slack", "hello?");
  isClaiming = false;
  await renew();
  await claiming;
  other.close();
});

test("a question from before the Gateway's restart is still answered without the agent", async () => {
  await gateway.chat("hello once more");
  const confirming = run("confirm", "After the restart?");
  const id = questionId((await shown("After the restart?")).text);
  await sleep(1000);
  await gateway.stop();
  await gateway.boot();
  // The longest delay before a reconnect is 15 s.
  await sleep(25_000);
  await withoutTheAgent(async () => {
    telegram.write(`yes ${id}`);
    assert.equal((await confirming).code, 0);
  });
});

test("undo gives back the config as it was, and the Gateway goes on", async () => {
  assert.match((await run("setup", "--undo", "--yes")).stdout, /remove the plugin[^]*Taken back/);
  assert.equal(fs.readFileSync(home.configFile, "utf8"), configBefore);
  assert.ok(!fs.existsSync(path.join(home.state, "extensions/clawmcp")));
  await sleep(25_000);
  await gateway.chat("are you still there?");
});
