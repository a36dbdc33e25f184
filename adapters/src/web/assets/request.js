// Sends requests to clawmcp, with the key that shows that they come from this page.

const KEY = "clawmcp-key";
if (location.hash.startsWith("#key=")) {
  localStorage.setItem(KEY, location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * @param {string} address
 * @param {BodyInit} body
 * @param {AbortSignal} [signal]
 */
export function post(address, body, signal) {
  const headers = { "x-clawmcp-key": localStorage.getItem(KEY) ?? "" };
  return fetch(address, { method: "POST", body, headers, signal });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [button]
 */
export function fields(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
}

/** @param {string} html */
export function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

/**
 * @param {string} level
 * @param {...(string | Node)} content
 */
export function notice(level, ...content) {
  const element = document.createElement("p");
  element.className = `notice ${level}`;
  element.append(...content);
  return element;
}

export const noAnswer = () =>
  notice("error", "clawmcp does not answer. Start `clawmcp ui` and open its link. What you typed is kept.");
