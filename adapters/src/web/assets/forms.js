// Sends forms, and puts the server's HTML in its place.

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
 * @param {string} level
 * @param {...(string | Node)} content
 */
export function notice(level, ...content) {
  const element = document.createElement("p");
  element.className = `notice ${level}`;
  element.append(...content);
  return element;
}

/**
 * A tool's argument may be named `action` or `dataset`, and would hide that property of its form.
 * @param {Element} form
 * @param {string} name
 */
export const attribute = (form, name) => Element.prototype.getAttribute.call(form, name);

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [button]
 */
export function fields(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
}

/**
 * @param {Element} place
 * @param {string} html
 * @param {HTMLFormElement} form
 */
export function show(place, html, form) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const focused = document.activeElement?.id;
  for (const part of [...template.content.children]) {
    const outdated = part.id ? document.getElementById(part.id) : null;
    if (!outdated || place.contains(outdated)) continue;
    part.remove();
    const event = new CustomEvent("outdated", { bubbles: true, cancelable: true, detail: form });
    if (outdated.dispatchEvent(event)) outdated.replaceWith(part);
  }
  place.replaceChildren(template.content);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  place.dispatchEvent(new Event("shown", { bubbles: true }));
}

/**
 * Counts the seconds until it is stopped.
 * @param {Element} place
 * @param {string} doing
 */
function showProgress(place, doing) {
  const [started, clock] = [Date.now(), document.createElement("span")];
  clock.ariaHidden = "true";
  place.replaceChildren(notice("busy", `${doing}… `, clock));
  return setInterval(() => (clock.textContent = `${Math.round((Date.now() - started) / 1000)} s`), 1000);
}

/** @type {WeakSet<HTMLFormElement>} */
const underWay = new WeakSet();

/** @param {HTMLFormElement} form */
export const isUnderWay = (form) => underWay.has(form);

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [button]
 */
export async function submit(form, button) {
  const place = document.getElementById(attribute(form, "data-answers") ?? "");
  if (!place || underWay.has(form)) return;
  const [body, doing] = [fields(form, button), attribute(form, "data-busy")];
  const progress = doing ? showProgress(place, doing) : undefined;
  let isDone = false;
  underWay.add(form);
  try {
    const response = await post(attribute(form, "action") ?? "", body);
    show(place, await response.text(), form);
    isDone = response.ok;
  } catch {
    place.replaceChildren(notice("error", "clawmcp does not answer. Start `clawmcp ui`, and open its link."));
  }
  clearInterval(progress);
  underWay.delete(form);
  // A switch that was not saved goes back, and a form that has added its server is emptied.
  if (attribute(form, isDone ? "data-reset" : "data-on-change") !== null) form.reset();
}
