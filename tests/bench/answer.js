// How soon a typed answer arrives while OpenClaw's agent is busy for 20 s, without the plugin and with it.
import { Gateway } from "../live/support/gateway.js";
import { eventually, sleep } from "../live/support/net.js";
import { CLAWMCP } from "../live/support/programs.js";
import { questionId } from "../live/support/telegram.js";
import { medianOf, report, timed } from "./measure.js";

export async function answer() {
  const gateway = await Gateway.start({
    configure: (config) => (config.tools.exec = { host: "gateway", security: "full", ask: "off" }),
  });
  const { home, telegram, modelRequests } = gateway;
  await gateway.chat("hello");
  let serial = 0;
  async function once() {
    const text = `Question ${++serial}?`;
    const confirming = home.run(CLAWMCP, "confirm", text);
    const id = questionId((await eventually(() => telegram.sent(text)[0])).text);
    const requests = modelRequests.length;
    const time = await gateway.answered(async () => {
      telegram.write(`please-sleep:${serial}`);
      await eventually(() => modelRequests.length > requests);
      await sleep(1000);
      return timed(async () => {
        telegram.write(`yes ${id}`);
        if ((await confirming).code !== 0) throw new Error("the answer did not count");
      });
    });
    await sleep(5000);
    return time;
  }
  const without = await medianOf(3, once);
  await home.run(CLAWMCP, "setup", "--only-plugin", "--yes");
  await sleep(10_000);
  const withPlugin = await medianOf(3, once);
  report(["A typed answer", "No plugin", "The plugin"], [["Written to exit, ms", without, withPlugin]]);
  await gateway.stop();
}
