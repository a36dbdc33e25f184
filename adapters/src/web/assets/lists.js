// Adds items to the lists in a tool's form.
import { parse } from "./request.js";

/**
 * @param {Element} list
 * @param {string} [wanted] The item's number. Without it, the next free one is taken.
 */
export function addItem(list, wanted) {
  const template = /** @type {HTMLTemplateElement} */ (list.querySelector(":scope > template"));
  const taken = [...list.querySelectorAll(":scope > .item > [type=hidden]")].map((input) =>
    Number(input.getAttribute("value")),
  );
  const number = String(wanted === undefined ? Math.max(-1, ...taken) + 1 : Number(wanted));
  const html = template.innerHTML.replaceAll(`~n${list.getAttribute("data-mark")}`, `~n${number}`);
  const item = /** @type {Element} */ (parse(html).firstElementChild);
  item.querySelector("input")?.setAttribute("value", number);
  template.before(item);
  return item;
}
