// Waiting, and small loopback servers.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Polls until `look` gives something truthy. */
export async function eventually(look, limitMs = 60_000) {
  for (const start = Date.now(); Date.now() - start < limitMs; await sleep(25)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`still false after ${limitMs} ms: ${look}`);
}

export async function listening(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

export async function unusedPort() {
  const server = net.createServer();
  const port = await listening(server);
  await once(server.close(), "close");
  return port;
}

/** Serves `answer(request, body, response)` and gives the origin. */
export async function httpServer(answer) {
  const server = http.createServer((request, response) =>
    buffer(request).then(
      (body) => answer(request, body, response),
      () => response.destroy(),
    ),
  );
  return `http://127.0.0.1:${await listening(server)}`;
}

/** A cable to a loopback port that a test can unplug. */
export async function cable(port) {
  let ends = [];
  let plugged = true;
  const server = net.createServer((client) => {
    if (!plugged) return client.destroy();
    const upstream = net.connect(port, "127.0.0.1");
    const drop = () => [client, upstream].forEach((end) => end.destroy());
    for (const end of [client, upstream]) ends.push(end.on("error", drop).on("close", drop));
    client.pipe(upstream).pipe(client);
  });
  return {
    url: `ws://127.0.0.1:${await listening(server)}`,
    plug: () => (plugged = true),
    unplug() {
      plugged = false;
      ends.forEach((end) => end.destroy());
      ends = [];
    },
  };
}
