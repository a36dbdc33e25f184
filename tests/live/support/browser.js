// Plays the person in a login: follows the address that a command prints.
import { spawn } from "node:child_process";
import { once } from "node:events";

export async function logIn(home, program, ...args) {
  const child = spawn(program, args, { env: home.env, cwd: home.dir, stdio: ["ignore", "pipe", "pipe"] });
  let [output, visit] = [""];
  const read = (text) => {
    output += text;
    const address = /(http\S+code_challenge\S+)\s/.exec(output)?.[1];
    if (address) visit ??= fetch(address).catch(() => {});
  };
  [child.stdout, child.stderr].forEach((stream) => stream.on("data", read));
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(output);
}
