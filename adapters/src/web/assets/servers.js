// Searches, filters and probes the list of servers.
import { submit } from "./forms.js";

/** A browser allows six connections to one host, and the other buttons need some. */
const PROBES_AT_ONCE = 4;

/** The address holds both, so that going back to the list keeps them. */
const FILTERS = ["search", "state"];

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement | null} */ (document.querySelector(`#filter #${id}`));

/** @param {Element} row */
function isInUse(row) {
  return row.parentElement?.contains(document.activeElement) ?? false;
}

export function applyFilter() {
  const query = new URLSearchParams(location.search);
  const [search, state] = FILTERS.map((id) => query.get(id) ?? "");
  for (const id of FILTERS)
    if (control(id) !== document.activeElement)
      Object.assign(control(id) ?? {}, { value: query.get(id) ?? "" });
  const words = search.toLowerCase().split(/\s+/);
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#rows .row")]);
  const matching = rows.filter((row) => {
    const fits =
      words.every((word) => row.dataset.search?.toLowerCase().includes(word)) &&
      [row.dataset.state, ""].includes(state);
    // A row that a probe has just mended stays, since the focus is in it.
    row.parentElement?.toggleAttribute("hidden", !fits && !isInUse(row));
    return fits;
  });
  const [matches, text] = [document.getElementById("matches"), `${matching.length} of ${rows.length} shown`];
  if (matches && matches.textContent !== text) matches.textContent = text;
}

export function filterChanged() {
  const chosen = FILTERS.map((id) => [id, control(id)?.value ?? ""]).filter(([, value]) => value);
  history.replaceState(
    null,
    "",
    location.pathname + (chosen.length ? `?${new URLSearchParams(chosen)}` : ""),
  );
  applyFilter();
}

export async function probeAll() {
  const progress = /** @type {HTMLProgressElement} */ (document.getElementById("probes"));
  const forms = /** @type {HTMLFormElement[]} */ ([...document.querySelectorAll("[data-probe] form")]);
  if (!progress.hidden) return;
  Object.assign(progress, { hidden: false, max: forms.length, value: 0 });
  const work = async () => {
    for (let form; (form = forms.shift()); progress.value++) await submit(form);
  };
  await Promise.all(Array.from({ length: PROBES_AT_ONCE }, work));
  progress.hidden = true;
}
