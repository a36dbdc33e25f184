// An MCP server that is its own authorization server. Each refresh token works once.
import { randomUUID } from "node:crypto";
import { httpServer } from "./net.js";

export const BEHIND_THE_LOGIN = "words from behind the login";

export async function oauthServer() {
  const state = { refreshes: 0, access: undefined, refresh: undefined };
  const issue = () => {
    Object.assign(state, { access: randomUUID(), refresh: randomUUID() });
    return {
      access_token: state.access,
      refresh_token: state.refresh,
      token_type: "Bearer",
      expires_in: 3600,
    };
  };
  const origin = await httpServer((request, body, response) => {
    const url = new URL(request.url, origin);
    const json = (value, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    const routes = {
      "/.well-known/oauth-protected-resource/mcp": () =>
        json({ resource: `${origin}/mcp`, authorization_servers: [origin] }),
      "/.well-known/oauth-authorization-server": () =>
        json({
          issuer: origin,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
          ...Object.fromEntries(
            ["authorization", "token", "registration"].map((name) => [
              `${name}_endpoint`,
              `${origin}/${name}`,
            ]),
          ),
        }),
      "/registration": () => json({ ...JSON.parse(body), client_id: randomUUID() }, 201),
      "/authorization": () => {
        const location = `${url.searchParams.get("redirect_uri")}?code=granted&state=${url.searchParams.get("state")}`;
        response.writeHead(302, { location }).end();
      },
      "/token": () => {
        const presented = new URLSearchParams(String(body)).get("refresh_token");
        if (presented && presented !== state.refresh) return json({ error: "invalid_grant" }, 400);
        state.refreshes += presented ? 1 : 0;
        json(issue());
      },
      "/mcp": () => {
        if (request.headers.authorization !== `Bearer ${state.access}`)
          return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
        if (request.method !== "POST") return response.writeHead(405).end();
        const { id, method, params } = JSON.parse(body);
        if (id === undefined) return response.writeHead(202).end();
        const hello = {
          protocolVersion: params?.protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: "s", version: "1" },
        };
        const results = {
          initialize: hello,
          "tools/list": { tools: [{ name: "t", inputSchema: { type: "object" } }] },
          "tools/call": { content: [{ type: "text", text: BEHIND_THE_LOGIN }] },
        };
        json({ jsonrpc: "2.0", id, result: results[method] ?? {} });
      },
    };
    (routes[url.pathname] ?? (() => json({}, 404)))();
  });
  return Object.assign(state, {
    url: `${origin}/mcp`,
    withdrawAccessToken: () => (state.access = randomUUID()),
  });
}
