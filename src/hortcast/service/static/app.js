// Gives each form the job that it names.
import { keepDrawing } from "./charts.js";
import { send } from "./forms.js";
import { advise, compare, onSubmit, report, whatIf } from "./questions.js";
import { keepRenewing } from "./renewal.js";
import { addressOf, ask, leave, root, say, showFlash } from "./requests.js";
import { fetchOnOpening, settings, takeBack } from "./settings.js";
import { add, drop, prices } from "./uploads.js";

const DAY_MS = 24 * 3600 * 1000;
const YEAR_S = 365 * 24 * 3600;

const demo = (form) =>
  onSubmit(form, say("script.simulating"), async () => leave(addressOf((await ask("POST", new URL("demo", root))).site, "/page")));

const remove = (form) =>
  onSubmit(form, say("script.removing"), async () => {
    await ask("DELETE", location.pathname.replace(/\/setup$/, ""));
    leave(root, say("script.house_removed"));
  });

const removeDays = (form) =>
  onSubmit(form, say("script.removing"), async (output) => {
    const { from, to } = form.elements;
    if (!confirm(say("script.confirm_days", { first: from.value, last: to.value }))) return output.replaceChildren();
    const after = new Date(to.valueAsNumber + DAY_MS).toISOString().slice(0, 10);
    const { removed } = await ask("DELETE", `readings?from=${from.value}&to=${after}`);
    leave(location.href, say("script.removed", { count: removed }));
  });

const removePlan = (form) =>
  onSubmit(form, say("script.removing"), async () => {
    await ask("DELETE", "plan");
    leave(location.href, say("script.plan_removed"));
  });

const undo = (form) =>
  onSubmit(form, say("script.undoing"), async (output) => {
    if (!confirm(say("script.confirm_undo", form.dataset))) return output.replaceChildren();
    await ask("DELETE", `imports/${form.dataset.import}`);
    leave(location.pathname, say("script.undone", form.dataset));
  });

/** Browsers give the clipboard only to pages on loopback, or over TLS. */
const copy = (form) =>
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const text = form.querySelector("code");
    getSelection().selectAllChildren(text);
    const isCopied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
    form.querySelector("[role=status]").textContent = say(isCopied ? "script.copied" : "script.copy_by_hand");
  });

const jobs = { add, advise, compare, copy, demo, drop, prices, remove, removeDays, removePlan, report, send, settings, takeBack, undo, whatIf };
const giveJobs = (part) => part.querySelectorAll("form[data-job]").forEach((form) => jobs[form.dataset.job](form, giveJobs));
keepRenewing(giveJobs);
giveJobs(document);
document.querySelectorAll("[data-fetches]").forEach(fetchOnOpening);
for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => document.getElementById(button.dataset.opens).showModal());
}
for (const choice of document.querySelectorAll("[data-cookie]")) {
  choice.addEventListener("change", () => {
    document.cookie = `${choice.dataset.cookie}=${choice.value}; path=/; max-age=${YEAR_S}; samesite=lax`;
    location.reload();
  });
}
showFlash();
keepDrawing();
