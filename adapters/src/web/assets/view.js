// The host's side of MCP Apps. What a view may ask of its server is decided by clawmcp, not here.
import { notice, post } from "./request.js";

const PROTOCOL_VERSION = "2026-01-26";
const [MIN_HEIGHT, MAX_HEIGHT] = [120, 1600];
const MAX_OPEN_REQUESTS = 16;
const dark = matchMedia("(prefers-color-scheme: dark)");
const theme = () => (dark.matches ? "dark" : "light");

/**
 * @typedef {object} Setup
 * @property {string} sandbox The address of the outer frame.
 * @property {string} ask Where the view's MCP requests go.
 * @property {string} html
 * @property {object} csp
 * @property {{clipboardWrite?: object}} permissions
 * @property {object} tool
 * @property {object | null} arguments
 * @property {object | null} result
 * @property {string} version
 */

/** @typedef {{id?: string | number, method?: string, params?: Record<string, unknown>}} Message */

/**
 * @param {Setup} setup
 * @param {number} width
 */
function greeting({ version, csp, permissions, tool, result }, width) {
  const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return {
    protocolVersion: PROTOCOL_VERSION,
    hostInfo: { name: "clawmcp", version },
    hostCapabilities: {
      ...(result && { serverTools: {} }),
      serverResources: {},
      openLinks: {},
      logging: {},
      sandbox: { csp, permissions },
    },
    hostContext: {
      toolInfo: { tool },
      theme: theme(),
      platform: "web",
      displayMode: "inline",
      availableDisplayModes: ["inline"],
      containerDimensions: { maxWidth: width, maxHeight: MAX_HEIGHT },
      locale,
      timeZone,
    },
  };
}

/**
 * A link can carry data away, so the person sees it and opens it.
 * @param {HTMLElement} place
 * @param {unknown} address
 */
function offerLink(place, address) {
  const url = URL.parse(String(address));
  if (!url || !["http:", "https:"].includes(url.protocol)) return { isError: true };
  const link = Object.assign(document.createElement("a"), { target: "_blank", rel: "noopener noreferrer" });
  link.href = link.textContent = url.href;
  place.querySelector(".notice")?.remove();
  place.append(notice("info", "The view asks you to open ", link));
  return {};
}

/** @param {HTMLElement} place */
export function mountView(place) {
  /** @type {Setup} */
  const setup = JSON.parse(place.dataset.view ?? "");
  delete place.dataset.view;
  const { origin } = new URL(setup.sandbox);
  const frame = Object.assign(document.createElement("iframe"), { title: "The view", src: setup.sandbox });
  frame.sandbox.add("allow-scripts", "allow-same-origin", "allow-forms");
  frame.allow = setup.permissions.clipboardWrite ? "clipboard-write" : "";
  let [openRequests, isReady] = [0, false];

  /** @param {object} message */
  const send = (message) => frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, origin);

  /** @param {Message} request */
  async function answer({ method, params }) {
    if (method === "ui/initialize") return { result: greeting(setup, frame.clientWidth) };
    if (method === "ping") return { result: {} };
    if (method === "ui/open-link") return { result: offerLink(place, params?.url) };
    if (method === "ui/request-display-mode") return { result: { mode: "inline" } };
    if (openRequests >= MAX_OPEN_REQUESTS) throw new Error(`${MAX_OPEN_REQUESTS} requests are open`);
    openRequests++;
    try {
      const response = await post(setup.ask, JSON.stringify({ method, params }));
      if (!response.ok) throw new Error(`clawmcp answered with status ${response.status}`);
      return await response.json();
    } finally {
      openRequests--;
    }
  }

  /** @param {Message} notification */
  function hear({ method, params }) {
    if (method === "ui/notifications/sandbox-proxy-ready") {
      const { html, csp, permissions } = setup;
      send({ method: "ui/notifications/sandbox-resource-ready", params: { html, csp, permissions } });
    } else if (method === "ui/notifications/initialized") {
      isReady = true;
      if (!setup.result) return;
      send({ method: "ui/notifications/tool-input", params: { arguments: setup.arguments } });
      send({ method: "ui/notifications/tool-result", params: setup.result });
    } else if (method === "ui/notifications/size-changed" && typeof params?.height === "number") {
      frame.style.height = `${Math.min(Math.max(params.height, MIN_HEIGHT), MAX_HEIGHT)}px`;
    } else if (method === "notifications/message") {
      console.info("The view says:", params?.data);
    }
  }

  addEventListener("message", async ({ source, origin: sender, data }) => {
    if (source !== frame.contentWindow || sender !== origin || typeof data?.method !== "string") return;
    if (data.id === undefined) return hear(data);
    const failed = (/** @type {Error} */ { message }) => ({ error: { code: -32603, message } });
    send({ id: data.id, ...(await answer(data).catch(failed)) });
  });
  dark.addEventListener("change", () => {
    if (isReady) send({ method: "ui/notifications/host-context-changed", params: { theme: theme() } });
  });
  addEventListener("pagehide", () => {
    if (isReady) send({ id: "teardown", method: "ui/resource-teardown", params: {} });
  });
  place.append(frame);
}
