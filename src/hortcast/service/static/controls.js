// Controls that are keys of the site file, and what an answer would give before it is saved.
import { Refusal, explained, say, working } from "./requests.js";

const OTHER_AREA = { area_m2: "area_ft2", area_ft2: "area_m2" };
const UNITS = JSON.parse(document.querySelector("nav[data-units]")?.dataset.units ?? "{}");
const TYPING_PAUSE_MS = 400;

/** Numbers are sent as they were typed, and the service reads them. */
function valueOf(control) {
  if (control.value.trim() === "" || control.disabled) return null;
  if (control instanceof HTMLSelectElement) return JSON.parse(control.value);
  return "span" in control.dataset ? control.value.replaceAll(":00", "").match(/\d+/g).map(Number) : control.value;
}

const isChanged = (control) =>
  control instanceof HTMLSelectElement ? !control.selectedOptions[0]?.defaultSelected : control.value !== control.defaultValue;

const isTable = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Merge patches as one. Its tables have no prototype, since their keys are the user's own headings. */
export function merged(...patches) {
  const all = Object.create(null);
  for (const [name, value] of patches.flatMap((patch) => Object.entries(patch))) {
    all[name] = isTable(value) ? merged(isTable(all[name]) ? all[name] : {}, value) : value;
  }
  return all;
}

/** A merge patch of the controls that were changed, or of `all` but those that may be left as they are. */
export function changesIn(form, all) {
  const ticked = [...form.querySelectorAll("[data-sibling]:checked")].map((box) => JSON.parse(box.value));
  const patches = [];
  for (const control of form.querySelectorAll('[name^="["]')) {
    const own = JSON.parse(control.name);
    const isOpen = "optional" in control.dataset && valueOf(control) === null;
    if (!isChanged(control) && (!all || isOpen)) continue;
    const keys = "siblings" in control.dataset ? ticked.map((column) => [...column, own.at(-1)]) : [own];
    if (!keys.length) throw Refusal.saying(say("script.tick_one"));
    patches.push(...keys.map((key) => key.reduceRight((value, name) => ({ [name]: value }), valueOf(control)) ?? {}));
    if (own.length === 1 && own[0] in OTHER_AREA) patches.push({ [OTHER_AREA[own[0]]]: null });
  }
  return merged(...patches);
}

/** One box ticks all the siblings, and each list of units follows the quantity that is chosen beside it. */
export function linkControls(form) {
  form.querySelector("[data-every]")?.addEventListener("input", ({ target }) => {
    for (const box of form.querySelectorAll("[data-sibling]")) box.checked = target.checked;
  });
  for (const unit of form.querySelectorAll("[data-read-as]")) {
    const quantity = form.elements[unit.name.replace(/"unit"]$/, '"quantity"]')];
    const written = [...unit.options];
    const offer = () => {
      const name = JSON.parse(quantity.value || "null") ?? unit.dataset.readAs;
      const suitable = (UNITS[name] ?? []).map((text) => new Option(text, JSON.stringify(text)));
      const open = written.find((option) => ["", "null"].includes(option.value)) ?? new Option("", "");
      const chosen = unit.value;
      unit.replaceChildren(...(name === unit.dataset.readAs ? written : [open, ...suitable]));
      unit.selectedIndex = Math.max([...unit.options].findIndex((option) => option.value === chosen), 0);
      unit.closest("label").hidden = unit.disabled = !suitable.length;
    };
    quantity.addEventListener("change", offer);
    offer();
  }
}

/** Show what `tryOut` gives for the form's answer, as that changes. One is under way at a time, and the latest is last. */
export function keepPreviewing(form, tryOut, atOnce) {
  const preview = form.querySelector(".preview");
  if (!preview) return;
  let [isBusy, isDue, pause] = [false, false, null];
  async function update() {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    while (isDue) {
      isDue = false;
      const isComplete = !form.matches(":invalid");
      preview.replaceChildren(...(isComplete ? [working(say("script.trying"))] : []));
      const nodes = isComplete ? await (async () => tryOut(changesIn(form, true)))().catch(explained) : [];
      if (!isDue) preview.replaceChildren(...nodes);
    }
    isBusy = false;
  }
  form.addEventListener("input", (event) => {
    clearTimeout(pause);
    preview.replaceChildren();
    pause = setTimeout(update, event.target.type === "text" ? TYPING_PAUSE_MS : 0);
  });
  if (atOnce) update();
}
