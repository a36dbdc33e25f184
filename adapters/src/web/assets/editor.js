// Shows what the editor's text would change, and never lets typed text be replaced unasked.
import { fields, isUnderWay, post, show } from "./forms.js";

const PAUSE_MS = 250;

const textArea = () => /** @type {HTMLTextAreaElement} */ (document.getElementById("section"));
const isEdited = () => textArea().value !== textArea().defaultValue;

/**
 * @param {Element} answers
 */
function offerToGoToError(answers) {
  const error = answers.querySelector(".error");
  const [, line, column] = /line (\d+) column (\d+)/.exec(error?.textContent ?? "") ?? [];
  textArea().ariaInvalid = String(Boolean(error) && isEdited());
  if (!line) return;
  const button = Object.assign(document.createElement("button"), { type: "button", className: "small" });
  button.append("Go there");
  button.addEventListener("click", () => {
    const before = textArea().value.split("\n", Number(line) - 1);
    const offset = before.reduce((sum, text) => sum + text.length + 1, Number(column) - 1);
    textArea().setSelectionRange(offset, offset + 1);
    textArea().focus();
  });
  error?.append(" ", button);
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} answers
 */
export function attendEditor(form, answers) {
  let [review, sentText, isLeaving] = [new AbortController(), "", false];
  form.addEventListener("input", () => {
    review.abort();
    const { signal } = (review = new AbortController());
    const ask = async () => {
      const html = await (await post(form.dataset.review ?? "", fields(form), signal)).text();
      if (!isUnderWay(form)) show(answers, html, form);
    };
    // A review that fails is not worth a message: saving will give one.
    setTimeout(() => ask().catch(() => {}), PAUSE_MS);
  });
  form.addEventListener("submit", () => {
    review.abort();
    sentText = textArea().value;
  });
  form.addEventListener("outdated", (event) => {
    const isSaved = /** @type {CustomEvent} */ (event).detail === form && textArea().value === sentText;
    if (isEdited() && !isSaved) event.preventDefault();
  });
  answers.addEventListener("shown", () => offerToGoToError(answers));
  document.getElementById("discard")?.addEventListener("click", () => {
    isLeaving = true;
    location.reload();
  });
  addEventListener("beforeunload", (event) => {
    if (isEdited() && !isLeaving) event.preventDefault();
  });
}
