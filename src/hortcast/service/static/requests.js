// Asking the service, and showing how that goes.

export const root = new URL("..", import.meta.url);
export const addressOf = (house, part = "") => new URL(`sites/${encodeURIComponent(house)}${part}`, root);

const WORDS = JSON.parse(document.querySelector("nav[data-words]").dataset.words);

/** An entry of the catalogue. One with a bar has the words for a `count` of one, and then for any other. */
export function say(code, values = {}) {
  const forms = WORDS[code.replace("script.", "")].split("|");
  const words = values.count === 1 ? forms[0] : forms.at(-1);
  return words.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(document.documentElement.lang));
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children);
  return made;
}

/** A request that the service refused. `nodes` say why, and may hold a form that mends it. */
export class Refusal extends Error {
  constructor(nodes, status = 0) {
    super("refused");
    Object.assign(this, { nodes, status });
  }

  static saying(words) {
    return new Refusal([Object.assign(element("p", "note", words), { role: "alert" })]);
  }
}

function nodesOf(html) {
  return [...Object.assign(document.createElement("template"), { innerHTML: html }).content.childNodes];
}

/** The answer: nodes if it is a part of a page, which the service has escaped; else its JSON. */
export async function ask(method, address, body) {
  const headers = { Accept: "text/html", "X-Requested-With": "hortcast" };
  if (body !== undefined) headers["Content-Type"] = body instanceof Blob ? "application/octet-stream" : "application/json";
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(address, { method, headers, body: content }).catch(() => {
    throw Refusal.saying(say(body instanceof Blob ? "script.file_not_sent" : "script.not_sent"));
  });
  if (response.status === 401) throw Refusal.saying(say("script.signed_out"));
  const isPart = response.headers.get("Content-Type")?.startsWith("text/html");
  const text = await response.text();
  if (response.ok) return isPart ? nodesOf(text) : JSON.parse(text || "null");
  throw isPart ? new Refusal(nodesOf(text), response.status) : Refusal.saying(say("script.failed", { status: response.status }));
}

export const working = (words) => element("p", "working", Object.assign(element("progress"), { ariaLabel: words }), words);

/** Do a form's work once at a time, with its progress and any refusal in the form's output. */
export async function doing(form, words, work) {
  const output = form.querySelector("output");
  const buttons = [...form.querySelectorAll("button")];
  if (form.dataset.busy) return;
  form.dataset.busy = "true";
  buttons.forEach((button) => (button.ariaDisabled = "true"));
  output.replaceChildren(working(words));
  try {
    await work(output);
  } catch (error) {
    output.replaceChildren(...explained(error));
  } finally {
    delete form.dataset.busy;
    buttons.forEach((button) => (button.ariaDisabled = "false"));
  }
}

/** A refusal's words, without a form that nothing here would answer. */
export function explained(error) {
  if (!(error instanceof Refusal)) throw error;
  return error.nodes.filter((node) => !node.matches?.("form"));
}

/** Go to a page, which opens with some lines. */
export function leave(address, ...lines) {
  sessionStorage.setItem("flash", JSON.stringify(lines));
  history.scrollRestoration = "manual";
  location.assign(address);
}

export function showFlash() {
  const lines = JSON.parse(sessionStorage.getItem("flash") ?? "[]");
  sessionStorage.removeItem("flash");
  document.querySelector("#flash").append(...lines.map((line) => element("p", "", line)));
}
