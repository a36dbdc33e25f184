#!/usr/bin/env node
// Starts the native binary, which npm has installed as an optional package for this system.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { isatty } from "node:tty";

const isWindows = process.platform === "win32";
// Windows on ARM runs x86-64 programs.
const system = `${process.platform}-${isWindows ? "x64" : process.arch}`;

/** @type {(cause: string, remedy: string) => never} */
const fail = (cause, remedy) => {
  process.stderr.write(`error: ${cause}\n${remedy}\n`);
  // To `ask` and `confirm`, 1 would mean that the owner said no.
  process.exit(["ask", "confirm"].includes(process.argv[2]) ? 2 : 1);
};

/** @returns {string} */
function findBinary() {
  const require = createRequire(import.meta.url);
  const name = `@clawmcp/${system}`;
  try {
    return require.resolve(`${name}/clawmcp${isWindows ? ".exe" : ""}`);
  } catch {
    const remedy =
      name in require("./package.json").optionalDependencies
        ? `Install it again without --omit=optional. From files, also install clawmcp-${system}-VERSION.tgz.`
        : "This release has no binary for this system. Build one with `cargo install`.";
    return fail(`the package ${name}, which holds the program, is not installed`, remedy);
  }
}

/**
 * @param {string} binary
 * @param {string[]} args
 */
function runAsChild(binary, args) {
  const child = spawn(binary, args, { stdio: "inherit" });
  /** @type {NodeJS.Signals[]} */
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  const runsJobInTerminal = args.includes("run") && [0, 1, 2].some(isatty);
  for (const signal of signals) {
    // On Windows the console tells the child itself, and `kill` would not let it end in good order.
    // A terminal tells a job of Ctrl-C too, and a second one makes many jobs skip their cleanup.
    const hasItAlready = isWindows || (signal === "SIGINT" && runsJobInTerminal);
    process.on(signal, () => hasItAlready || child.kill(signal));
  }
  child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`, "Install it again."));
  child.on("exit", (code, signal) => {
    if (signal === null) process.exit(code);
    process.removeAllListeners(signal).kill(process.pid, signal);
  });
}

const [binary, args] = [findBinary(), process.argv.slice(2)];
// From Node 22.15, the binary can take this process's place.
if (process.execve && !isWindows) process.execve(binary, [binary, ...args], process.env);
else runAsChild(binary, args);
