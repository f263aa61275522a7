// A form that says in its own attributes what it asks of the service, and so needs no script of its own.
import { onSubmit } from "./questions.js";
import { ask, leave } from "./requests.js";

/** Boxes of one name give the list of those that are ticked; a box without a value gives true or false. */
function contentOf(form) {
  const content = {};
  for (const control of form.querySelectorAll("[name]:not(:disabled)")) {
    const { name, value, type, checked } = control;
    if (type === "checkbox" && !control.hasAttribute("value")) content[name] = checked;
    else if (type === "checkbox") content[name] = [...(content[name] ?? []), ...(checked ? [value] : [])];
    else if ((type !== "radio" || checked) && value.trim()) content[name] = type === "password" ? value : value.trim();
  }
  return content;
}

/**
 * Sends the controls as JSON by `data-method` to `data-address`, in which `{name}` stands for a control. It first asks
 * `data-confirm`, and shows `data-working` meanwhile. A part of a page is shown; any other answer reloads, or goes to
 * `data-then`, with `data-done`.
 */
export function send(form, giveJobs) {
  const { method, address, working, done, then, confirm: question } = form.dataset;
  onSubmit(form, working, async (output) => {
    if (question && !confirm(question)) return output.replaceChildren();
    const content = contentOf(form);
    const target = new URL(
      address.replace(/\{(\w+)\}/g, (_, name) => [encodeURIComponent(content[name]), delete content[name]][0]),
      location,
    );
    if (method === "GET") Object.entries(content).forEach(([name, value]) => target.searchParams.set(name, value));
    const answer = await ask(method, target, ["GET", "DELETE"].includes(method) ? undefined : content);
    if (!(Array.isArray(answer) && answer[0] instanceof Node)) return leave(then ?? location.pathname + location.search, done);
    output.replaceChildren(...answer);
    giveJobs(output);
  });
}
