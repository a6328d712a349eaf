// The top bar: pausing, stepping, snapshots, and the state of the program.

import { button, byId, make, mirror, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { setPaused } from "./link.js";
import { change, shared } from "./shared.js";
import { tryOrder } from "./toast.js";

let paused = false;
let canRewind = true;

const togglePause = () => tryOrder({ ask: "pause", paused: !paused });
const step = () => tryOrder({ ask: "step" });

byId("pause").onclick = togglePause;
byId("step").onclick = step;
byId("snapshot").onclick = () => tryOrder({ ask: "snapshot" });

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = {
    " ": event.target.matches("button:not(.entity)") ? null : togglePause,
    ".": step,
    "/": () => byId("search").focus(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

export function showStatus(status) {
  ({ paused, canRewind } = status);
  setPaused(paused);
  if (shared.readOnly !== Boolean(status.readOnly)) change("readOnly", !shared.readOnly);
  document.title = status.title ? `${status.title} · Covey inspector` : "Covey inspector";
  setText(byId("title"), status.title || "inspector");
  setText(byId("pause"), paused ? "Resume" : "Pause");
  setText(byId("count"), whole(status.entities));
  setText(byId("tick"), whole(status.tick));
  setText(byId("states"), (byId("states").title = status.states.join(", ")));
  byId("states").parentElement.hidden = !status.states.length;
  const speed = status.scale === 1 ? "" : ` ×${status.scale}`;
  setText(byId("elapsed"), `${status.elapsed.toFixed(2)} s${speed}`);
  showState(paused ? "Paused" : "Running", status.readOnly && `Editing is off. ${status.readOnly}`);
  mirror(byId("snapshots"), status.snapshots, ({ number }) => number, snapshotChip);
}

export function showTrouble(refusal) {
  showState(refusal.ended ? "Ended" : "Waiting", refusal.message);
}

function showState(state, message) {
  setText(byId("state"), (byId("state").dataset.state = state));
  setText(byId("banner"), message);
  byId("banner").hidden = !message;
  document.body.classList.toggle("ended", state === "Ended");
}

function snapshotChip({ number, tick, entities }) {
  const rewind = button("link", `Rewind to ${whole(tick)}`, "", () => tryOrder({ ask: "rewind", number }));
  rewind.title = `Tick ${whole(tick)}, with ${counted(entities, "entity", "entities")}`;
  const forget = button("bare", "×", "Delete this snapshot", () => tryOrder({ ask: "forget", number }));
  return { element: make("li", "", rewind, forget), update: () => (rewind.disabled = !canRewind) };
}
