// Dropping exports and prices. A file that is refused says why beside the drop zone, and can be answered or skipped.
import { changesIn, keepPreviewing, linkControls, merged } from "./controls.js";
import { Refusal, addressOf, ask, doing, element, leave, root, say, working } from "./requests.js";

const LONGEST_FILE_NAME = 60;
const LONGEST_HOUSE_NAME = 64;

const isSiteFile = (file) => file.name.toLowerCase().endsWith(".toml");
const asHouseName = (text, most = LONGEST_HOUSE_NAME) =>
  [...text.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, " ").trim()].slice(0, most).join("").replace(/^[ _-]+|[ _-]+$/g, "");

function shortName(file) {
  const [, stem, ending] = file.name.replace(/^\.+/, "").match(/^(.*?)((?:\.\w{1,4}){0,2})$/s);
  return [...stem].slice(0, LONGEST_FILE_NAME - ending.length).join("") + ending;
}

function onFiles(form, handle) {
  const zone = form.querySelector(".dropzone");
  const input = zone.querySelector("input");
  zone.addEventListener("dragover", (event) => (event.preventDefault(), zone.classList.add("over")));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files.length) handle([...event.dataTransfer.files]);
  });
  input.addEventListener("change", () => {
    if (input.files.length) handle([...input.files]);
    input.value = "";
  });
  // A file that misses the zone would otherwise take the place of the page.
  for (const kind of ["dragover", "drop"]) window.addEventListener(kind, (event) => event.preventDefault());
}

/** Say why a file was refused. Gives the form and the button that answered; nothing if there is no form, or it is skipped. */
function answerTo(refusal, file, row, tryOut) {
  if (!(refusal instanceof Refusal)) throw refusal;
  const form = refusal.nodes.find((node) => node.matches?.("form"));
  const heading = say(form ? "script.question_about" : "script.was_not_read", { file: file.name });
  row.replaceChildren(element("p", "", element("strong", "", heading)), ...refusal.nodes);
  if (!form) return {};
  const skip = Object.assign(element("button", "quiet", say("script.skip")), { type: "button" });
  (form.querySelector(".actions") ?? form).append(" ", skip);
  // A key that is still held down must not choose among answers that store the file.
  (form.querySelector("select, input") ?? skip).focus();
  linkControls(form);
  keepPreviewing(form, tryOut, true);
  return new Promise((resolve) => {
    skip.addEventListener("click", () => (form.remove(), resolve({})));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (!form.querySelector(".ticks") || form.querySelector(".ticks :checked")) resolve({ form, button: event.submitter });
    });
  });
}

const withAnswers = (query, answers) => new URLSearchParams(Object.keys(answers).length ? { ...query, settings: JSON.stringify(answers) } : query);

/** Some files on their way into one house, or into one for each compartment that they turn out to hold. */
class Upload {
  constructor(house, files, output, timezone) {
    Object.assign(this, { houses: [house], output, timezone, isNew: Boolean(timezone), isKnown: !timezone, answers: new Map(), unread: [] });
    this.files = files.toSorted((a, b) => isSiteFile(b) - isSiteFile(a));
  }

  async run() {
    this.output.replaceChildren();
    Object.assign(this, { added: 0, corrected: 0, read: 0, unread: [], questions: new Set() });
    for (const [index, file] of this.files.entries()) {
      const row = this.output.appendChild(element("div", "file"));
      const outcome = await this.send(file, row, say("script.reading_of", { file: file.name, number: index + 1, total: this.files.length }));
      if (outcome === "again") return this.run();
      if (outcome === "read") row.replaceChildren(element("p", "", `✓ ${file.name}`));
      else this.unread.push(file);
      this.read += outcome === "read";
    }
  }

  /** Answers go with the file, so that nothing is left of them if it is skipped. */
  async send(file, row, words, allowed = {}) {
    row.replaceChildren(working(words));
    const given = this.answers.get(file) ?? {};
    try {
      for (const house of this.houses) await this.post(house, file, allowed, given);
      return "read";
    } catch (error) {
      const tryOut = (answer) => ask("POST", this.addressFor(this.houses[0], file, { ...allowed, preview: true }, merged(given, answer)), file);
      const answered = answerTo(error, file, row, tryOut);
      const boxes = this.isNew ? [] : row.querySelectorAll("[data-compartments] [type=checkbox]");
      boxes.forEach((box) => Object.assign(box, { type: "radio", name: "compartment", checked: false, required: true }));
      const { form, button } = await answered;
      if (button?.name === "elsewhere") {
        const link = Object.assign(element("a", "", say("script.add_as_own")), { href: new URL("add", root) });
        row.replaceChildren(element("p", "", say("script.of_another_house", { file: file.name }), " ", link));
      }
      if (!form || button?.name === "elsewhere") return "unread";
      if ("compartments" in form.dataset && this.isNew) return this.split(form);
      const answer = "compartments" in form.dataset ? { compartment: form.querySelector(":checked").value } : changesIn(form, true);
      this.answers.set(file, merged(given, answer));
      return this.send(file, row, words, button?.name === "allow" ? { ...allowed, [button.value]: true } : allowed);
    }
  }

  /** A house that has been running is asked about any climate that it has not had. A new one goes by the values. */
  addressFor(house, file, allowed, answers) {
    const query = { filename: shortName(file), create: !this.isKnown, ...(this.isKnown && { new_sensors: false }), ...allowed };
    if (this.timezone) query.timezone = this.timezone;
    const own = this.compartments ? { compartment: this.compartments.get(house) } : {};
    return addressOf(house, `/readings?${withAnswers(query, merged(own, answers))}`);
  }

  async post(house, file, allowed, answers) {
    if (isSiteFile(file)) {
      if (this.isKnown && !confirm(say("script.confirm_settings", { house, file: file.name }))) throw Refusal.saying(say("script.settings_kept"));
      if ((await ask("PUT", addressOf(house, `?create=${!this.isKnown}`), file)).timezone) this.timezone = null;
      if (this.compartments) await ask("PATCH", addressOf(house), { compartment: this.compartments.get(house) });
      return;
    }
    const receipt = await ask("POST", this.addressFor(house, file, allowed, answers), file);
    this.added += receipt.new;
    this.corrected += receipt.corrected;
    receipt.questions.forEach((question) => this.questions.add(question));
  }

  async split(form) {
    const [first] = this.houses;
    const chosen = [...form.querySelectorAll(":checked")].map((box) => box.value);
    const nameOf = (part) => asHouseName(`${asHouseName(first, Math.max(LONGEST_HOUSE_NAME - 1 - part.length, 8))} ${part}`);
    this.compartments = new Map(chosen.map((part) => [chosen.length > 1 ? nameOf(part) : first, part]));
    await requireNew([...this.compartments.keys()].filter((house) => house !== first));
    // It holds only what this upload has sent so far, and that is sent again.
    if ((await ask("GET", new URL("sites", root))).includes(first)) await ask("DELETE", addressOf(first));
    this.houses = [...this.compartments.keys()];
    this.isNew = false;
    return "again";
  }

  get summary() {
    return say(this.corrected ? "script.read_and_corrected" : "script.read", { corrected: this.corrected, files: say("script.files", { count: this.read }), readings: say("script.new_readings", { count: this.added }) });
  }

  /** Go on at once if every file was read, and else when the user has seen why not. */
  finish(address, ...lines) {
    const go = () => leave(address, this.summary, ...lines, ...this.unread.map((file) => say("script.not_read", { file: file.name })));
    if (!this.unread.length) return go();
    const on = Object.assign(element("button", "quiet", say("script.go_on")), { type: "button", onclick: go });
    this.output.append(element("p", "", say("script.nothing_stored")), this.read ? element("p", "", on) : "");
  }
}

async function requireNew(houses) {
  const taken = (await ask("GET", new URL("sites", root))).filter((house) => houses.includes(house));
  if (taken.length) throw Refusal.saying(say("script.name_taken", { house: taken[0] }));
}

export function add(form) {
  const zone = form.querySelector("select");
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  zone.value = JSON.stringify(own);
  if (!zone.value) zone.add(new Option(own, JSON.stringify(own), false, true));
  const files = new Map();
  const connect = form.querySelector("button");
  const usualPlace = form.querySelector("output").previousElementSibling;
  let started = null;
  onFiles(form, (dropped) => {
    if (form.dataset.busy) return;
    dropped.forEach((file) => files.set(`${file.name} ${file.size} ${file.lastModified}`, file));
    form.elements.name.value ||= asHouseName(dropped[0].name.replace(/\.\w+$/, ""));
    usualPlace.after(form.querySelector("output"));
    form.querySelector("output").replaceChildren(...[...files.values()].map((file) => element("p", "file", file.name)));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // Enter presses the first button, so files that were dropped are read whichever it is.
    const isToConnect = event.submitter === connect && !files.size;
    (isToConnect ? connect : usualPlace).after(form.querySelector("output"));
    doing(form, say("script.starting"), async (output) => {
      const house = asHouseName(form.elements.name.value);
      if (!house) throw Refusal.saying(say("script.name_needs_letter"));
      if (!files.size && !isToConnect) throw Refusal.saying(say("script.drop_first"));
      if (house !== started) await requireNew([house]);
      started = house;
      if (isToConnect) {
        await ask("PATCH", addressOf(house), { timezone: JSON.parse(zone.value) });
        return leave(addressOf(house, "/connections"), say("script.house_added", { house }));
      }
      const upload = new Upload(house, [...files.values()], output, JSON.parse(zone.value));
      await upload.run();
      for (const [key, file] of files) if (upload.unread.includes(file)) files.delete(key);
      const [first, ...others] = upload.houses;
      const shared = others.length ? [say("script.holds_for", { houses: others.join(", ") })] : [];
      upload.finish(addressOf(first, `/setup?${new URLSearchParams(others.map((name) => ["with", name]))}`), ...shared);
    });
  });
}

export function drop(form) {
  onFiles(form, (files) =>
    doing(form, say("script.starting"), async (output) => {
      const upload = new Upload(form.dataset.house, files, output, null);
      await upload.run();
      upload.finish(location.href, ...(upload.questions.size ? [say("script.has_questions")] : []));
    }),
  );
}

export function prices(form) {
  async function send(file, output, given) {
    const put = (answers, more) => ask("PUT", `prices?${withAnswers({ filename: shortName(file), ...more }, answers)}`, file);
    output.replaceChildren(working(say("script.reading", { file: file.name })));
    try {
      leave(location.href, say("script.prices_kept", { count: (await put(given)).prices.length }));
    } catch (error) {
      const answered = await answerTo(error, file, output, (answer) => put(merged(given, answer), { preview: true }));
      if (answered.form) await send(file, output, merged(given, changesIn(answered.form, true)));
    }
  }
  onFiles(form, ([file]) => doing(form, say("script.starting"), (output) => send(file, output, {})));
}
