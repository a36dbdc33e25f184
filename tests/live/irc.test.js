// A second channel, on the older Gateway, which ships with IRC.
import assert from "node:assert/strict";
import net from "node:net";
import readline from "node:readline";
import { test } from "node:test";
import { serve } from "./support/client.js";
import { Gateway } from "./support/gateway.js";
import { eventually, listening } from "./support/net.js";
import { OLDER_OPENCLAW } from "./support/programs.js";

test("an IRC chat is read and answered, and what IRC or the Gateway lacks is said", async () => {
  const heard = [];
  let bot;
  const server = net.createServer((socket) =>
    readline
      .createInterface(socket.on("error", () => {}))
      .on("error", () => {})
      .on("line", (line) => {
        heard.push(line);
        if (line.startsWith("USER")) socket.write(":irc 001 bot :Welcome\r\n");
        if (line.startsWith("USER")) bot ??= socket;
      }),
  );
  const irc = {
    host: "127.0.0.1",
    port: await listening(server),
    tls: false,
    nick: "bot",
    dmPolicy: "open",
    allowFrom: ["*"],
  };
  const configure = (config) => Object.assign(config.channels, { irc }) && config.plugins.allow.push("irc");
  const gateway = await Gateway.start({ program: OLDER_OPENCLAW, configure });
  const bridge = await serve(gateway.home, "--channel", "irc");
  await Promise.all([bridge.connected(), eventually(() => bot)]);
  await gateway.chat("on Telegram");
  bot.write(":guest!guest@host PRIVMSG bot :on IRC\r\n");
  const { sessionKey: session_key, text, conversation } = (await bridge.call("events_wait")).event;
  assert.deepEqual([text, conversation.channel], ["on IRC", "irc"]);
  const { result } = await bridge.call("messages_send", {
    session_key,
    text: "a reply",
    expect_to: conversation.to,
  });
  await eventually(() => heard.includes("PRIVMSG guest :a reply"));
  assert.match(
    await bridge.failure("messages_react", { session_key, message_id: result.messageId, emoji: "👍" }),
    /irc.*react/i,
  );
  assert.match(await bridge.failure("messages_search", { query: "IRC" }), /does not support sessions.search/);
  await Promise.all([bridge.close(), gateway.stop()]);
});
