// The official reference servers, and a TLS front that demands a client certificate.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import tls from "node:tls";
import { eventually, listening, unusedPort } from "./net.js";
import { CLAWMCP, peerProgram } from "./programs.js";

export const EVERYTHING = peerProgram("mcp-server-everything");
export const MEMORY = peerProgram("mcp-server-memory");

export const accepts = (port) =>
  new Promise((resolve) => {
    const socket = net
      .connect(port, "127.0.0.1", () => resolve(socket.destroy()))
      .on("error", () => resolve(false));
  });

/** Starts server-everything in `mode`, sse or streamableHttp, and gives its port. */
export async function everythingOverHttp(mode) {
  const port = await unusedPort();
  const child = spawn(EVERYTHING, [mode], { env: { PATH: process.env.PATH, PORT: port }, stdio: "ignore" });
  process.on("exit", () => child.kill());
  await eventually(() => accepts(port));
  return port;
}

/** An entry for server-everything, and the variables of the proxy that is the only way to it. */
export async function everythingBehindAProxy() {
  const port = await everythingOverHttp("streamableHttp");
  const proxy = http.createServer((request, response) => {
    const { method, headers } = request;
    const onward = http.request({ host: "127.0.0.1", port, path: "/mcp", method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  return {
    entry: { url: "http://behind.invalid/mcp", transport: "streamable-http" },
    variables: { HTTP_PROXY: `http://127.0.0.1:${await listening(proxy)}`, NO_PROXY: "127.0.0.1,localhost" },
  };
}

/** Puts TLS before `port`, with a new private authority. Gives the new port, and `file(name)`. */
export async function mutualTls(port, dir) {
  const file = (name) => path.join(dir, name);
  const issue = (name, ...more) =>
    execFileSync(
      "openssl",
      [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        `/CN=${name}`,
        "-keyout",
        file(`${name}.key`),
        "-out",
        file(`${name}.pem`),
        ...more,
      ],
      { stdio: "ignore" },
    );
  issue("authority");
  const leaf = [
    "-CA",
    file("authority.pem"),
    "-CAkey",
    file("authority.key"),
    "-addext",
    "basicConstraints=CA:FALSE",
  ];
  issue("server", ...leaf, "-addext", "subjectAltName=IP:127.0.0.1");
  issue("client", ...leaf);
  const [key, cert, ca] = ["server.key", "server.pem", "authority.pem"].map((name) =>
    fs.readFileSync(file(name)),
  );
  const server = tls.createServer({ key, cert, ca, requestCert: true }, (client) => {
    const upstream = net.connect(port, "127.0.0.1").on("error", () => client.destroy());
    client
      .on("error", () => upstream.destroy())
      .pipe(upstream)
      .pipe(client);
  });
  return { port: await listening(server), file };
}

/** Starts clawmcp with `args` and `--listen`, and gives its URL and the headers that it needs. */
export async function listeningServer(home, ...args) {
  const port = await unusedPort();
  const child = spawn(CLAWMCP, [...args, "--listen", String(port)], {
    env: home.env,
    cwd: home.dir,
    stdio: "ignore",
  });
  process.on("exit", () => child.kill());
  const tokenFile = path.join(home.state, "clawmcp/listen-token");
  await eventually(async () => fs.existsSync(tokenFile) && accepts(port));
  const headers = { authorization: `Bearer ${fs.readFileSync(tokenFile, "utf8").trim()}` };
  return { url: `http://127.0.0.1:${port}/mcp`, headers, child };
}
