// Leads from an error's position to that place in the text.

/**
 * @param {Element} answers
 * @param {HTMLTextAreaElement} area
 */
export function offerToGoToError(answers, area) {
  const error = answers.querySelector(".error");
  const [, line, column] = /line (\d+),? column (\d+)/.exec(error?.textContent ?? "") ?? [];
  area.ariaInvalid = String(Boolean(line));
  if (!line) return;
  const button = Object.assign(document.createElement("button"), { type: "button", className: "small" });
  button.append("Go there");
  button.addEventListener("click", () => {
    const before = area.value.split("\n", Number(line) - 1);
    const offset = before.reduce((sum, text) => sum + text.length + 1, Number(column) - 1);
    area.setSelectionRange(offset, offset + 1);
    area.focus();
  });
  error?.append(" ", button);
}
