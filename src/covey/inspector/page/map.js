// The map: what it asks for, its menus, and moving about it by pointer, finger, button and key.

import { Camera } from "./camera.js";
import { onResize } from "./canvas.js";
import { byId, setOptions, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { showLegend } from "./legend.js";
import { feed } from "./link.js";
import { paint, pictureOf } from "./painter.js";
import { change, keep, onChange, recall, shared } from "./shared.js";
import { complainOfFault } from "./toast.js";

const REACH = 14; // pixels from a dot within which a click selects it
const CLICK_TOLERANCE = 4; // pixels that the pointer may move during a click
const ZOOM = 1.6; // for a button or a key
const STRIDE = 60; // pixels for an arrow key
const LAYERS = { colour: "Kind", background: "None", relation: "None" }; // each with its plain choice

const canvas = byId("dots");
const camera = new Camera();
const chosen = recall("layers", {}); // A layer that is absent is left to the program to choose.
const presses = new Map(); // by pointer
let source = "";
let dots = { sources: [], x: [], y: [] };
let dragging = false;
let swapped = false;
let transposed = false;
let seeking = false; // whether the selection is yet to be brought into view

const refresh = feed({
  question: () => ({
    ask: "map",
    ...shared.search,
    ...chosen,
    source,
    plane: byId("plane").value,
    selected: shared.selected,
    box: camera.free ? askedBox() : null,
  }),
  show,
  fail: complainOfFault,
  interval: 100,
});

const draw = () => paint(canvas, camera, dots);

onResize(canvas, draw);
onChange("selected", () => {
  seeking = true;
  refresh();
});
onChange("search", refresh);
onChange("restarts", refit);

byId("fit").onclick = byId("plane").onchange = refit;
byId("zoom-in").onclick = () => zoom(ZOOM);
byId("zoom-out").onclick = () => zoom(1 / ZOOM);
byId("source").onchange = () => {
  source = byId("source").value;
  refit();
};
byId("swap").onclick = () => {
  byId("swap").ariaPressed = swapped = !swapped;
  refit();
};
byId("transpose").onclick = () => {
  byId("transpose").ariaPressed = transposed = !transposed;
  refit();
};
byId("flip").onclick = () => {
  camera.down *= -1;
  byId("flip").ariaPressed = camera.down < 0;
  draw();
};
for (const layer in LAYERS) {
  byId(layer).onchange = () => {
    chosen[layer] = byId(layer).value;
    keep("layers", chosen);
    refresh();
  };
}

canvas.onpointerdown = ({ pointerId, offsetX: x, offsetY: y }) => {
  presses.set(pointerId, { x, y });
  dragging = presses.size > 1;
  canvas.setPointerCapture(pointerId);
};
canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
  const press = presses.get(pointerId);
  if (!press || (!dragging && Math.hypot(x - press.x, y - press.y) < CLICK_TOLERANCE)) return;
  const other = [...presses.values()].find((each) => each !== press);
  const apart = (from) => Math.max(Math.hypot(from.x - other.x, from.y - other.y), 1);
  if (other) camera.zoom(other.x, other.y, apart({ x, y }) / apart(press));
  else camera.move(x - press.x, y - press.y);
  Object.assign(press, { x, y });
  dragging = true;
  draw();
};
canvas.onpointerup = ({ pointerId, offsetX: x, offsetY: y }) => {
  if (presses.delete(pointerId) && !dragging) selectNear(x, y);
  refresh();
};
canvas.onpointercancel = ({ pointerId }) => presses.delete(pointerId);
canvas.onwheel = (event) => {
  event.preventDefault();
  // A pinch on a trackpad comes as small turns of the wheel, with Ctrl.
  const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1);
  camera.zoom(event.offsetX, event.offsetY, Math.exp(-pixels / 400));
  draw();
};
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const id = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit" }[event.key];
  const way = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (id) byId(id).click();
  else if (way && event.target === canvas) camera.move(...way.map((sign) => sign * STRIDE));
  else return;
  event.preventDefault();
  draw();
});

function zoom(factor) {
  camera.zoom(camera.width / 2, camera.height / 2, factor);
  draw();
  refresh();
}

function askedBox() {
  const [left, top, right, bottom] = camera.box;
  const box = swapped ? [top, left, bottom, right] : [left, top, right, bottom];
  return box.map((edge, at) => (dots.cells && at < 2 ? edge - 1 : edge));
}

function withAxesSwapped({ x, y, bounds, selected, sides, lines, ...rest }) {
  return {
    ...rest,
    x: y,
    y: x,
    bounds: bounds && [...bounds.slice(2), ...bounds.slice(0, 2)],
    selected: selected?.toReversed(),
    sides: sides?.toReversed(),
    lines: lines && { ...lines, x: lines.y, y: lines.x },
  };
}

// A cell reaches from its position to the next, so all that marks it goes in its middle.
function centred({ x, y, selected, lines, ...rest }) {
  const middles = (numbers) => numbers?.map((number) => number + 0.5);
  lines &&= { ...lines, x: middles(lines.x), y: middles(lines.y) };
  return { ...rest, x: middles(x), y: middles(y), selected: middles(selected), lines };
}

// A grid or a background is shown whole, however few entities are on it.
function boundsOf({ bounds, cells, sides, picture }) {
  const size = picture?.size ?? (cells && sides?.every(Boolean) && sides);
  const own = cells ? bounds?.map((edge, at) => edge + (at % 2)) : bounds;
  if (!size) return own;
  return [0, size[0], 0, size[1]].map((edge, at) => (at % 2 ? Math.max : Math.min)(edge, own?.[at] ?? edge));
}

function refit() {
  camera.reset();
  dots.bounds = null;
  refresh();
}

function selectNear(left, top) {
  let [nearest, least] = [-1, Math.max(REACH, dots.cells ? camera.scale * Math.SQRT1_2 : 0)];
  dots.x.forEach((x, at) => {
    const [dotLeft, dotTop] = camera.toScreen(x, dots.y[at]);
    const distance = Math.hypot(dotLeft - left, dotTop - top);
    if (distance < least) [nearest, least] = [at, distance];
  });
  if (nearest >= 0) change("selected", dots.ids.split(" ")[nearest]);
}

function show(reply) {
  if (reply.source !== dots.source) camera.reset();
  dots = { x: [], y: [], ...reply };
  if (swapped) dots = withAxesSwapped(dots);
  if (dots.cells) dots = centred(dots);
  dots.picture = reply.array && pictureOf(reply.array, transposed !== swapped, dots.sides);
  dots.bounds = boundsOf(dots);
  dots.fills = showLegend(reply);
  showMenus(reply);
  draw();
  if (seeking && dots.selected && camera.reveal(...dots.selected)) refresh();
  seeking = false;
}

function showMenus(reply) {
  const placed = reply.sources.length > 0;
  const any = placed || Boolean(reply.array);
  byId("no-map").hidden = any;
  for (const id of ["swap", "flip", "zoom", "key"]) byId(id).hidden = !any;
  byId("source").hidden = !placed;
  byId("plane").hidden = !reply.deep;
  byId("transpose").hidden = !reply.array;
  setText(byId("plotted"), (byId("plotted").title = placed ? summary(reply) : ""));
  fillMenu("source", reply.sources.map(({ key, name }) => [key, name]), reply.source ?? "");
  for (const [layer, plain] of Object.entries(LAYERS)) {
    const { names = [], shown = "" } = reply.layers?.[layer] ?? {};
    byId(layer).parentElement.hidden = !names.length;
    fillMenu(layer, [["", plain], ...names.map((name) => [name, name])], shown);
  }
}

function fillMenu(id, options, value) {
  setOptions(byId(id), options);
  if (byId(id).value !== value) byId(id).value = value;
}

function summary({ x, total, lost, off, lines }) {
  const part = (shown, all, ...words) => `${shown < all ? `${whole(shown)} of ` : ""}${counted(all, ...words)}`;
  return [
    part(x.length, total, "entity", "entities"),
    lines && part(lines.x.length / 2, lines.total, "link", "links"),
    lost && `${whole(lost)} with no finite position`,
    off && `${whole(off)} switched off`,
  ].filter(Boolean).join(" · ");
}
