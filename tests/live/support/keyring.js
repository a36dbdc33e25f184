// A Secret Service of the test's own. Needs dbus and gnome-keyring.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { eventually } from "./net.js";

/** Starts it in `home`, and gives the variables that lead to it. */
export async function startKeyring(home) {
  const variables = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${home.dir}/bus`, XDG_RUNTIME_DIR: home.dir };
  const start = (program, ...args) => {
    const child = spawn(program, args, {
      env: { ...home.env, ...variables },
      stdio: ["pipe", "pipe", "ignore"],
    });
    process.on("exit", () => child.kill());
    return child;
  };
  const bus = start(
    "dbus-daemon",
    "--session",
    "--print-address",
    `--address=${variables.DBUS_SESSION_BUS_ADDRESS}`,
  );
  await once(bus.stdout, "data");
  start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets").stdin.end("test");
  const ask = ["/", "org.freedesktop.DBus.GetNameOwner", "string:org.freedesktop.secrets"];
  const to = [`--bus=${variables.DBUS_SESSION_BUS_ADDRESS}`, "--print-reply", "--dest=org.freedesktop.DBus"];
  await eventually(async () => (await home.run("dbus-send", ...to, ...ask)).code === 0);
  return variables;
}
