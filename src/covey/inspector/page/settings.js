// The program's settings and seed as controls, restarting with them, and the steps a second.

import { byId, make, mirror, setOptions, setText } from "./dom.js";
import { roundUp } from "./format.js";
import { order } from "./link.js";
import { change, shared } from "./shared.js";
import { tryOrder } from "./toast.js";

const drafts = new Map(); // by name, what the user has set and not yet restarted with
const [seed, pace] = [byId("seed"), byId("pace")];
let latest = null;
let seedDraft = null;
let restarting = false;

seed.oninput = () => {
  seedDraft = seed.value;
  showSettings(latest);
};
pace.onchange = () => pace.reportValidity() && tryOrder({ ask: "pace", rate: pace.value ? Number(pace.value) : null });
byId("restart").onclick = restart;
byId("settings-form").onkeydown = ({ key, target, isComposing }) => {
  if (key === "Enter" && !isComposing && target.matches("input")) byId("restart").click();
};

async function restart() {
  if (restarting) return;
  const [sent, sentSeed] = [[...drafts], seedDraft];
  restarting = true;
  showSettings(latest);
  try {
    await order({ ask: "restart", settings: Object.fromEntries(sent), seed: sentSeed });
    for (const [name, text] of sent) if (drafts.get(name) === text) drafts.delete(name);
    if (seedDraft === sentSeed) seedDraft = null;
    setText(byId("settings-problem"), "");
    change("restarts", shared.restarts + 1);
  } catch ({ message }) {
    setText(byId("settings-problem"), message);
  }
  restarting = false;
}

export function showSettings(status) {
  latest = status;
  byId("model").hidden = !status.settings;
  if (!status.settings) return;
  mirror(byId("settings"), status.settings, ({ text, ...kind }) => JSON.stringify(kind), settingRow);
  follow(seed, status.seed, seedDraft);
  if (document.activeElement !== pace) pace.value = status.rate ?? "";
  const changed = byId("settings-form").querySelector(".draft");
  byId("restart").disabled = shared.readOnly;
  byId("restart").classList.toggle("primary", Boolean(changed));
  setText(byId("restart"), restarting ? "Restarting…" : "Restart");
  setText(byId("pending"), changed ? "Not applied yet" : "");
}

function follow(control, text, draft) {
  if (control.value !== (draft ?? text)) control.value = draft ?? text;
  control.classList.toggle("draft", (draft ?? text) !== text);
  control.disabled = shared.readOnly;
}

function settingRow({ name, editable, choices, range, whole }) {
  const control = make(!editable ? "span" : choices ? "select" : "input", editable ? "" : "wrapped note");
  const element = make("div", "setting", make("span", "wrapped", name), control);
  if (!editable) return { element, update: ({ text }) => setText(control, text) };
  const controls = [Object.assign(control, { ariaLabel: name, spellcheck: false })];
  if (choices) setOptions(control, choices.map((choice) => [choice, choice]));
  if (range) {
    const [min, max] = range;
    const step = whole ? 1 : roundUp((max - min) / 100 || 1) / 2;
    controls.push(Object.assign(make("input"), { type: "range", min, max, step, ariaLabel: name }));
    control.title = controls[1].title = `From ${min} to ${max}`;
    element.append(controls[1]);
  }
  for (const each of controls) {
    each.oninput = () => {
      drafts.set(name, each.value.toWellFormed());
      showSettings(latest);
    };
  }
  return { element, update: ({ text }) => controls.forEach((each) => follow(each, text, drafts.get(name))) };
}
