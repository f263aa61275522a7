// Saving a house's settings, and the answers about its exports.
import { changesIn, keepPreviewing, linkControls, merged } from "./controls.js";
import { addressOf, ask, doing, explained, leave, say } from "./requests.js";

const thisHouse = (query) => location.pathname.replace(/\/\w+$/, `?create=false${query}`);

/** Houses that were added together share their answers and settings, until the user moves on. */
async function save(changes, query, words) {
  const address = new URL(location);
  const others = address.searchParams.getAll("with");
  await ask("PATCH", thisHouse(query), changes);
  delete changes.compartment;
  for (const house of others) await ask("PATCH", addressOf(house, `?create=false${query}`), changes);
  address.searchParams.delete("question");
  address.hash = "";
  leave(address, others.length ? say("script.saved_also", { houses: others.join(", ") }) : words);
}

export function settings(form) {
  // A number that is changed after it was doubted is judged anew.
  addEventListener("input", () => form.querySelector("[name=confirmed]")?.remove());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    doing(form, say("script.saving"), async () => {
      // The page is loaded anew, so what was entered in the house's settings is saved too.
      const house = document.querySelector("#settings");
      const changes = merged(house ? changesIn(house, false) : {}, changesIn(form, "all" in form.dataset));
      await save(changes, event.submitter?.name === "confirmed" ? "&confirmed=true" : "", say("script.saved"));
    });
  });
  linkControls(form);
  keepPreviewing(form, (changes) => ask("PATCH", thisHouse("&preview=true"), changes), "asked" in form.dataset);
}

export function takeBack(form) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    doing(form, say("script.saving"), () => save(JSON.parse(form.dataset.undo), "", say("script.taken_back")));
  });
}

/** A fold whose form is fetched when it is first opened. */
export function fetchOnOpening(fold) {
  fold.addEventListener("toggle", async () => {
    if (!fold.open || fold.querySelector("form")) return;
    fold.lastElementChild.replaceChildren(...(await ask("GET", fold.dataset.fetches).catch(explained)));
    fold.querySelectorAll("form").forEach(settings);
  });
}
