// The top bar: pausing, stepping, snapshots, and the state of the program.

import { button, byId, make, mirror, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { setIdle } from "./link.js";
import { change, shared } from "./shared.js";
import { tryOrder } from "./toast.js";

let paused = false;
let canRewind = true;

const togglePause = () => tryOrder({ ask: "pause", paused: (paused = !paused) });
const step = () => tryOrder({ ask: "step" });

byId("pause").onclick = togglePause;
byId("step").onclick = step;
byId("snapshot").onclick = () => tryOrder({ ask: "snapshot" });

// Space always pauses, outside a text box. It is Enter that presses a button or flips a switch.
const isShortcut = ({ ctrlKey, metaKey, altKey, target }) =>
  !(ctrlKey || metaKey || altKey || byId("controls").disabled || target.matches("input:not(.switch, [type=range])"));

document.addEventListener("keydown", (event) => {
  const action = { " ": togglePause, ".": step, "/": () => byId("search").focus() }[event.key];
  if (!action || !isShortcut(event)) return;
  event.preventDefault();
  if (!event.repeat || action === step) action();
});
// Firefox presses a button as Space comes up.
document.addEventListener("keyup", (event) => event.key === " " && isShortcut(event) && event.preventDefault());

export function showStatus(status) {
  ({ paused, canRewind } = status);
  setIdle(paused || status.idle);
  if (shared.readOnly !== Boolean(status.readOnly)) change("readOnly", !shared.readOnly);
  document.title = status.title ? `${status.title} · Covey inspector` : "Covey inspector";
  setText(byId("title"), (byId("title").title = status.title) || "inspector");
  setText(byId("pause"), paused ? "Resume" : "Pause");
  setText(byId("count"), whole(status.entities));
  setText(byId("tick"), whole(status.tick));
  setText(byId("states"), status.states.join(", "));
  byId("states").parentElement.hidden = !status.states.length;
  const speed = status.scale === 1 ? "" : ` ×${status.scale}`;
  setText(byId("elapsed"), `${status.elapsed.toFixed(2)} s${speed}`);
  showState(paused ? "Paused" : "Running", status.readOnly && `Editing is off. ${status.readOnly}`);
  showFailure(status.failure);
  const chips = byId("snapshots");
  const added = status.snapshots.length > chips.children.length;
  mirror(chips, status.snapshots, ({ number }) => number, snapshotChip);
  if (added) chips.scrollLeft = chips.scrollWidth;
}

export function showTrouble(refusal) {
  showState(refusal.ended ? "Ended" : "Waiting", refusal.message);
}

function showFailure(failure) {
  byId("failure").hidden = !failure;
  const traceback = byId("traceback");
  if (traceback.textContent === (failure?.traceback ?? "")) return;
  setText(byId("error"), failure?.error ?? "");
  setText(traceback, failure?.traceback ?? "");
  traceback.scrollTop = traceback.scrollHeight;
}

function showState(state, message) {
  setText(byId("state"), (byId("state").dataset.state = state));
  setText(byId("banner"), message);
  byId("banner").hidden = !message;
  byId("controls").disabled = state === "Ended";
}

function snapshotChip({ number, tick, entities, taken }) {
  const rewind = button("link", `Rewind to ${whole(tick)}`, "", () => tryOrder({ ask: "rewind", number }));
  const time = new Date(taken * 1000).toLocaleTimeString("en-GB");
  rewind.title = `Tick ${whole(tick)}, with ${counted(entities, "entity", "entities")}, taken at ${time}`;
  const forget = button("bare", "×", `Delete snapshot ${number}`, () => tryOrder({ ask: "forget", number }));
  return { element: make("li", "", make("b", "", `${number}.`), rewind, forget), update: () => (rewind.disabled = !canRewind) };
}
