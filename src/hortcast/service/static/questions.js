// What-if, advice, comparisons and the offline report.
import { ask, doing, element, explained, say, working } from "./requests.js";

const POLL_MS = 1000;

export function onSubmit(form, words, work) {
  form.addEventListener("submit", (event) => {
    if (event.submitter?.formMethod === "dialog" || event.target !== form) return; // a form within its answer has its own
    event.preventDefault();
    doing(form, words, work);
  });
}

function changeOf(slider) {
  const amount = slider.valueAsNumber;
  const words = `${amount > 0 ? "+" : "-"}${Math.abs(amount)} ${slider.dataset.unit}`;
  slider.ariaValueText = slider.labels[0].querySelector("b").textContent = amount ? words.replace("-", "−") : say("script.as_usual");
  return amount ? slider.dataset.words.replace("{}", words) : "";
}

/** A slider's value as the reader's unit has it (`power` 1), or back in the address's (-1). */
const rescaled = (control, value, power) => (control.dataset.scale ? Number((value * control.dataset.scale ** power).toFixed(2)) : value);

/** The controls' state is kept in the address. One question is under way at a time, and the latest is asked last. */
export function whatIf(form) {
  const output = form.querySelector("output");
  const invitation = [...output.childNodes];
  const controls = [...form.querySelectorAll("[name]")];
  const question = () => {
    const changes = [...[...form.querySelectorAll("[type=range]")].map(changeOf), form.elements.words.value.trim()];
    return JSON.stringify([changes.filter(Boolean).join("; "), Number(form.elements.hours.value)]);
  };
  const usual = new Map(controls.map((control) => [control.name, control.defaultValue ?? control.options[0].value]));
  let answered = null;
  async function update() {
    const changed = controls.filter((control) => control.value !== usual.get(control.name));
    const address = new URL(location);
    address.search = new URLSearchParams(changed.map((control) => [control.name, rescaled(control, control.value, -1)]));
    history.replaceState(null, "", address);
    question();
    if (output.ariaBusy === "true") return;
    output.ariaBusy = "true";
    while (answered !== question()) {
      const [words, hours] = JSON.parse((answered = question()));
      const answer = words ? await ask("POST", "what-if", { scenarios: { [words]: words }, hours }).catch(explained) : invitation;
      output.replaceChildren(...answer);
    }
    output.ariaBusy = "false";
  }
  function askAgain() {
    answered = null;
    update();
  }
  form.addEventListener("input", (event) => event.target.name !== "words" && question());
  form.addEventListener("change", update);
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => (event.preventDefault(), output.ariaBusy === "true" ? update() : askAgain()));
  addEventListener("pageshow", () => {
    const asked = new URLSearchParams(location.search);
    for (const control of controls) control.value = rescaled(control, asked.get(control.name) ?? usual.get(control.name), 1);
    askAgain();
  });
}

export const advise = (form) =>
  onSubmit(form, say("script.advising"), async (output) => {
    output.replaceChildren(...(await ask("POST", "advice", { hours: Number(form.elements.hours.value) })));
  });

/** Sending the form loads the page at a new address, and what is shown is always what that address asks for. */
export function compare(form) {
  const file = form.querySelector(":scope > a");
  const output = form.querySelector("output");
  addEventListener("pageshow", async () => {
    form.reset();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    if (query.getAll("site").length < 2) return output.replaceChildren(element("p", "note", say("script.tick_two")));
    output.replaceChildren(working(say("script.comparing")));
    try {
      output.replaceChildren(...(await ask("GET", `comparison?${query}`)));
      Object.assign(file, { href: `comparison?${query}&format=csv`, hidden: false });
    } catch (error) {
      output.replaceChildren(...explained(error));
    }
  });
}

/** The service goes on with a report whatever page is open, so one that was started earlier is picked up. */
export function report(form) {
  const follow = (start) => async (output) => {
    for (let progress = await start(); !progress.done; progress = await ask("GET", "report/progress")) {
      output.replaceChildren(working(say("script.reporting", { step: progress.step })));
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    const link = Object.assign(element("a", "button", say("script.download_report")), { href: "report" });
    output.replaceChildren(element("p", "", link));
  };
  onSubmit(form, say("script.starting"), follow(() => ask("POST", "report")));
  if ("started" in form.dataset) doing(form, say("script.starting"), follow(() => ask("GET", "report/progress")));
}
