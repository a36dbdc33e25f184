// Keeps unsaved input in the browser, so that it outlives a reload and a restart of clawmcp.
import { addItem } from "./lists.js";

const ALL = "clawmcp-draft:";
const OURS = `${ALL}${document.getElementById("trouble")?.dataset.config}:`;
const LIFETIME_MS = 24 * 60 * 60 * 1000;

/** @typedef {{version: 1, savedAt: number, fields: string}} Draft */

/**
 * @param {string} key
 * @returns {Draft | undefined}
 */
function read(key) {
  try {
    const draft = JSON.parse(localStorage.getItem(key) ?? "");
    return draft.version === 1 && Date.now() - draft.savedAt < LIFETIME_MS ? draft : undefined;
  } catch {
    return undefined;
  }
}

/** @param {HTMLFormElement} form */
function controlsOf(form) {
  const all = /** @type {HTMLInputElement[]} */ ([...form.elements]);
  return all.filter((control) => control.name && !control.matches("button, [data-not-drafted]"));
}

/** @param {HTMLInputElement} control */
const isTick = (control) => ["checkbox", "radio"].includes(control.type);

/**
 * Gives whether there was room for it.
 * @param {HTMLFormElement} form
 */
export function saveDraft(form) {
  const filled = controlsOf(form).filter((control) => !isTick(control) || control.checked);
  const fields = String(new URLSearchParams(filled.map(({ name, value }) => [name, value])));
  try {
    localStorage.setItem(OURS + form.id, JSON.stringify({ version: 1, savedAt: Date.now(), fields }));
    return true;
  } catch {
    return false;
  }
}

/** @param {HTMLFormElement} form */
export const forgetDraft = (form) => localStorage.removeItem(OURS + form.id);

/**
 * Gives the controls that it changed. The form's base comes back too, so that saving still merges correctly.
 * @param {HTMLFormElement} form
 */
export function restoreDraft(form) {
  const draft = read(OURS + form.id);
  if (!draft) return [];
  const [fields, changed] = [new URLSearchParams(draft.fields), /** @type {HTMLInputElement[]} */ ([])];
  /** @param {Element} root */
  const restoreLists = (root) => {
    for (const list of root.querySelectorAll("[data-list]")) {
      for (const item of list.querySelectorAll(":scope > .item")) item.remove();
      for (const number of fields.getAll(list.getAttribute("data-list") ?? ""))
        restoreLists(addItem(list, number));
    }
  };
  restoreLists(form);
  for (const control of controlsOf(form).filter((each) => !each.matches(".item > [type=hidden]"))) {
    const before = [control.checked, control.value].join();
    if (isTick(control)) control.checked = fields.getAll(control.name).includes(control.value);
    else control.value = fields.get(control.name) ?? control.value;
    if (before !== [control.checked, control.value].join() && control.type !== "hidden")
      changed.push(control);
  }
  return changed;
}

/**
 * @param {string} from The part of a form's id that stands for its server's old name.
 * @param {string} to
 */
export function moveDrafts(from, to) {
  const server = new RegExp(`^([a-z]+)${from}(?=-|$)`);
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(OURS))) {
    const text = localStorage.getItem(key) ?? "";
    localStorage.removeItem(key);
    localStorage.setItem(OURS + key.slice(OURS.length).replace(server, `$1${to}`), text);
  }
}

export function forgetOldDrafts() {
  for (const key of Object.keys(localStorage))
    if (key.startsWith(ALL) && !read(key)) localStorage.removeItem(key);
}
