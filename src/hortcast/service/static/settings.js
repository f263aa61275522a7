// Forms whose controls are keys of the site file.
import { addressOf, ask, doing, leave, say } from "./requests.js";

const OTHER_AREA = { area_m2: "area_ft2", area_ft2: "area_m2" };

function valueOf(control) {
  if (control.value.trim() === "") return null;
  if (control instanceof HTMLSelectElement) return JSON.parse(control.value);
  if ("span" in control.dataset) return control.value.replaceAll(":00", "").match(/\d+/g).map(Number);
  if (control.type !== "number") return control.value;
  const [size, zero] = JSON.parse(control.dataset.scale);
  return Number(((control.valueAsNumber - zero) / size).toPrecision(10));
}

const isChanged = (control) =>
  control instanceof HTMLSelectElement ? !control.selectedOptions[0].defaultSelected : control.value !== control.defaultValue;

/** A merge patch of the controls that were changed, or of all of them. */
export function changesIn(form, all, changes = Object.create(null)) {
  for (const control of form.querySelectorAll('[name^="["]')) {
    if (!all && !isChanged(control)) continue;
    const key = JSON.parse(control.name);
    if (!key.length) {
      Object.assign(changes, valueOf(control));
      continue;
    }
    const table = key.slice(0, -1).reduce((outer, name) => (outer[name] ??= Object.create(null)), changes);
    table[key.at(-1)] = valueOf(control);
    if (key.length === 1 && key[0] in OTHER_AREA) changes[OTHER_AREA[key[0]]] = null;
  }
  return changes;
}

/** Houses that were added together share their answers and settings, until the user moves on. */
export function settings(form) {
  const others = new URLSearchParams(location.search).getAll("with");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    doing(form, say("script.saving"), async () => {
      // The page is loaded anew, so what was entered in its other forms is saved too.
      const changes = changesIn(document.querySelector("main"), false);
      changesIn(form, "all" in form.dataset, changes);
      await ask("PATCH", location.pathname.replace(/\/setup$/, "?create=false"), changes);
      delete changes.compartment;
      for (const house of others) await ask("PATCH", addressOf(house, "?create=false"), changes);
      leave(location.href, say(others.length ? "script.saved_also" : "script.saved", { houses: others.join(", ") }));
    });
  });
  offerSuitableUnits(form);
}

function offerSuitableUnits(form) {
  const suitable = JSON.parse(document.querySelector("#units")?.dataset.units ?? "{}");
  for (const quantity of form.querySelectorAll('select[name$=\'"quantity"]\']')) {
    const unit = form.elements[quantity.name.replace(/"quantity"]$/, '"unit"]')];
    if (!unit) continue;
    const narrow = () => {
      const allowed = suitable[JSON.parse(quantity.value || "null")];
      for (const option of [...unit.options].slice(1)) {
        option.hidden = option.disabled = Boolean(allowed) && !option.defaultSelected && !allowed.includes(JSON.parse(option.value));
      }
      if (unit.selectedOptions[0].disabled) unit.selectedIndex = 0;
    };
    quantity.addEventListener("change", narrow);
    narrow();
  }
}
