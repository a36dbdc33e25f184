// `send` beside `openclaw message send`, through a real Gateway to a stand-in for Telegram.
import { Gateway } from "../live/support/gateway.js";
import { sleep } from "../live/support/net.js";
import { CLAWMCP, OPENCLAW } from "../live/support/programs.js";
import { OWNER } from "../live/support/telegram.js";
import { medianOf, report, timed } from "./measure.js";

export async function send() {
  const gateway = await Gateway.start();
  await gateway.chat("hello");
  let serial = 0;
  async function once(...command) {
    const text = `notice ${++serial}.`;
    const { stderr } = await gateway.home.run(...command, text);
    if (gateway.telegram.sent(text).length !== 1) throw new Error(stderr);
  }
  async function time(runs, ...command) {
    await once(...command);
    // The Gateway sends one message a second to a Telegram chat, and that wait is not either program's.
    return medianOf(runs, () => sleep(1200).then(() => timed(() => once(...command))));
  }
  const theirs = await time(
    3,
    OPENCLAW,
    "message",
    "send",
    "--channel",
    "telegram",
    "--target",
    `${OWNER}`,
    "--message",
  );
  const ours = await time(11, CLAWMCP, "send");
  report(["A notice", "OpenClaw", "clawmcp"], [["Start to exit, ms", theirs, ours]]);
  await gateway.stop();
}
