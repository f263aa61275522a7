// A page of forecasts says when it was made, fetches itself anew, and turns grey when that fails.
import { say } from "./requests.js";

const EVERY_MS = 60_000;
const PATIENCE_MS = 3 * EVERY_MS;

function showLocalTime() {
  const made = document.querySelector("#made[data-local]");
  const form = { dateStyle: "long", timeStyle: "short", hourCycle: "h23" };
  if (made) made.textContent = say("script.made", { time: new Date(made.dateTime).toLocaleString("en-GB", form) });
}

function markOutdated(is) {
  document.body.classList.toggle("outdated", is);
  document.querySelector("#outdated").hidden = !is;
}

/** `onSwap` is given the new content. Work that is under way in a form is never swept away. */
export function keepRenewing(onSwap) {
  showLocalTime();
  if (!document.querySelector("#made[data-renews]")) return;
  let served = document.querySelector("main").innerHTML;
  let renewedAt = Date.now();

  async function renew() {
    if (Date.now() - renewedAt > PATIENCE_MS) markOutdated(true);
    if (document.hidden || document.querySelector("form[data-busy]")) return;
    const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(EVERY_MS) };
    const text = await fetch(location.href, options).then((reply) => reply.ok && reply.text()).catch(() => null);
    if (!text) return markOutdated(true);
    if (document.querySelector("form[data-busy]")) return;
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const [old, main] = [document, fresh].map((page) => page.querySelector("main"));
    if (main.innerHTML !== served) {
      served = main.innerHTML;
      const nameOf = (fold) => fold.closest("section").id + fold.firstElementChild.textContent;
      const opened = [...old.querySelectorAll("details[open]")].map(nameOf);
      for (const fold of main.querySelectorAll("details")) fold.open ||= opened.includes(nameOf(fold));
      old.replaceWith(main);
      onSwap(main);
    }
    document.querySelector("header > p").replaceWith(fresh.querySelector("header > p"));
    showLocalTime();
    renewedAt = Date.now();
    markOutdated(false);
  }

  setInterval(renew, EVERY_MS);
  document.addEventListener("visibilitychange", renew);
  addEventListener("pageshow", (event) => event.persisted && renew());
}
