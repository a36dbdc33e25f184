// A real Gateway with OpenClaw's own plugins for four more channels, all in its default shared session.
import fs from "node:fs";
import path from "node:path";
import { ANSWER, Gateway } from "../gateway.js";
import { eventually, sleep } from "../net.js";
import { CHANNELS_HOME, homeIn } from "../programs.js";
import { IMessage } from "./imessage.js";
import { Matrix, ROOMS } from "./matrix.js";
import { GROUP, HIDDEN, NUMBERS, Signal } from "./signal.js";
import { ROOM, Slack, USERS, directChannel } from "./slack.js";

/** Each way for the owner to write, with the chat that its service then knows them by. */
export const CHATS = {
  imessage: { channel: "imessage", chat: "owner", edits: true },
  matrix: { channel: "matrix", chat: ROOMS.owner, edits: true },
  signal: { channel: "signal", chat: NUMBERS.owner },
  "signal, hidden number": { channel: "signal", chat: HIDDEN, how: { hidden: true } },
  "signal, group": { channel: "signal", chat: GROUP, how: { group: true } },
  slack: { channel: "slack", chat: directChannel(USERS.owner), edits: true },
  "slack, group": { channel: "slack", chat: ROOM, how: { group: true }, edits: true },
};

/** OpenClaw records where a plugin is, so there is one home, which goes back to how it was installed. */
function cleanHome() {
  const state = path.join(CHANNELS_HOME, ".openclaw");
  for (const name of fs.readdirSync(state).filter((name) => name !== "npm")) {
    fs.rmSync(path.join(state, name), { recursive: true });
  }
  fs.cpSync(path.join(CHANNELS_HOME, "installed-state"), path.join(state, "state"), { recursive: true });
  return homeIn(CHANNELS_HOME);
}

export async function startChannels(configureMore) {
  const services = {
    imessage: new IMessage(),
    matrix: new Matrix(),
    signal: new Signal(),
    slack: new Slack(),
  };
  await Promise.all(Object.values(services).map((service) => service.start()));
  const configure = (config, home) => {
    delete config.session;
    config.plugins.entries = {};
    for (const [name, service] of Object.entries(services)) {
      config.plugins.allow.push(name);
      config.plugins.entries[name] = { enabled: true };
      config.channels[name] = { enabled: true, ...service.config };
      config.commands.ownerAllowFrom.push(...service.owners);
      Object.assign(home.env, service.env);
      service.gatewayPort = config.gateway.port;
    }
    return configureMore?.(config, home);
  };
  const gateway = await Gateway.start({ configure, home: cleanHome() });
  await eventually(() => Object.values(services).every(({ isReady }) => isReady), 240_000);
  await sleep(3000);

  /** Writes, waits until the agent has answered, and gives the channel's id for the message. */
  async function chat(channel, text, how) {
    const before = services[channel].sent(ANSWER).length;
    const id = await services[channel].write(text, how);
    await eventually(() => services[channel].sent(ANSWER).length > before, 120_000);
    await sleep(1000);
    return id;
  }
  return { gateway, services, chat };
}
