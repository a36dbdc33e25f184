// Gives the page's markup its behaviour.
import { attendEditor } from "./editor.js";
import { attribute, submit } from "./forms.js";
import { mountView } from "./view.js";

/** A browser allows six connections to one host, and the other buttons need some. */
const PROBES_AT_ONCE = 4;

/** @param {ParentNode} root */
function activate(root) {
  for (const form of root.querySelectorAll("form[data-at-once]")) {
    form.removeAttribute("data-at-once");
    submit(/** @type {HTMLFormElement} */ (form));
  }
  for (const place of root.querySelectorAll("[data-view]")) mountView(/** @type {HTMLElement} */ (place));
  /** @type {HTMLElement | null} */ (root.querySelector("a[data-go]"))?.click();
}

async function probeAll() {
  const progress = /** @type {HTMLProgressElement} */ (document.getElementById("probes"));
  const forms = /** @type {HTMLFormElement[]} */ ([...document.querySelectorAll("form[data-probe]")]);
  if (!progress.hidden) return;
  Object.assign(progress, { hidden: false, max: forms.length, value: 0 });
  const work = async () => {
    for (let form; (form = forms.shift()); progress.value++) await submit(form);
  };
  await Promise.all(Array.from({ length: PROBES_AT_ONCE }, work));
  progress.hidden = true;
}

/** @param {Element} button */
async function copy(button) {
  const code = /** @type {Element} */ (button.previousElementSibling);
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (event.target), event.submitter);
});
document.addEventListener("change", ({ target }) => {
  const { form } = /** @type {HTMLInputElement} */ (target);
  if (form && attribute(form, "data-on-change") !== null) submit(form);
});
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("#probe-all")) probeAll();
  if (target.matches("a[href$='#add']")) document.querySelector("#add details")?.setAttribute("open", "");
});
document.addEventListener("shown", ({ target }) => activate(/** @type {Element} */ (target)));

const [editor, answers] = ["editor-form", "editor-answers"].map((id) => document.getElementById(id));
if (editor instanceof HTMLFormElement && answers) attendEditor(editor, answers);
activate(document);
