// The map of entities that have a position. A click selects, a drag moves, the wheel zooms.

import { Camera } from "./camera.js";
import { freshPen, onResize } from "./canvas.js";
import { Colours, REST } from "./colours.js";
import { byId, make, mirror, setOptions, setText } from "./dom.js";
import { counted, roundUp, whole } from "./format.js";
import { feed } from "./link.js";
import { change, onChange, shared } from "./shared.js";
import { complainOfFault } from "./toast.js";

const REACH = 14; // pixels from a dot within which a click selects it
const CLICK_TOLERANCE = 4; // pixels that the pointer may move during a click

const canvas = byId("dots");
const camera = new Camera();
const colours = new Colours();
let source = "";
let dots = { sources: [] };
let fills = []; // by kind
let press = null;
let swapped = false;

const refresh = feed({
  question: () => ({
    ask: "map",
    ...shared.search,
    source,
    plane: byId("plane").value,
    selected: shared.selected,
    box: camera.free ? askedBox() : null,
  }),
  show,
  fail: complainOfFault,
  interval: 100,
});

onResize(canvas, draw);
onChange("selected", refresh);
onChange("search", refresh);

byId("fit").onclick = byId("plane").onchange = refit;
byId("source").onchange = () => {
  source = byId("source").value;
  refit();
};
byId("swap").onclick = () => {
  byId("swap").ariaPressed = swapped = !swapped;
  refit();
};
byId("flip").onclick = () => {
  camera.down *= -1;
  byId("flip").ariaPressed = camera.down < 0;
  draw();
};

canvas.onpointerdown = (event) => {
  press = { x: event.offsetX, y: event.offsetY, dragging: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
  if (!press || (!press.dragging && Math.hypot(x - press.x, y - press.y) < CLICK_TOLERANCE)) return;
  camera.move(x - press.x, y - press.y);
  press = { x, y, dragging: true };
  draw();
};
canvas.onpointerup = () => {
  if (press && !press.dragging) selectNear(press.x, press.y);
  press = null;
  refresh();
};
canvas.onpointercancel = () => (press = null);
canvas.onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  camera.zoom(event.offsetX, event.offsetY, Math.exp(-pixels / 400));
  draw();
};

function askedBox() {
  const [left, top, right, bottom] = camera.box;
  return swapped ? [top, left, bottom, right] : [left, top, right, bottom];
}

function withAxesSwapped({ x, y, bounds, selected, sides, ...rest }) {
  const turned = bounds && [...bounds.slice(2), ...bounds.slice(0, 2)];
  return { ...rest, x: y, y: x, bounds: turned, selected: selected?.toReversed(), sides: sides?.toReversed() };
}

function refit() {
  camera.reset();
  dots.bounds = null;
  refresh();
}

function selectNear(left, top) {
  let [nearest, least] = [-1, REACH];
  dots.x?.forEach((x, at) => {
    const [dotLeft, dotTop] = camera.toScreen(x, dots.y[at]);
    const distance = Math.hypot(dotLeft - left, dotTop - top);
    if (distance < least) [nearest, least] = [at, distance];
  });
  if (nearest >= 0) change("selected", dots.ids.split(" ")[nearest]);
}

function show(reply) {
  if (reply.source !== dots.source) camera.reset();
  dots = swapped ? withAxesSwapped(reply) : reply;
  const any = reply.sources.length > 0;
  byId("no-map").hidden = any;
  for (const id of ["source", "swap", "flip", "fit", "legend"]) byId(id).hidden = !any;
  setOptions(byId("source"), reply.sources.map(({ key, name }) => [key, name]));
  if (any && byId("source").value !== reply.source) byId("source").value = reply.source;
  setText(byId("plotted"), any ? summary(reply) : "");
  byId("plane").hidden = !reply.deep;
  showLegend(reply);
  draw();
}

// The commonest kinds get a colour each, and the others share a grey.
function showLegend({ kinds = [], legend, groups = [] }) {
  const entries = kinds.map((key, at) => ({ key, name: legend[at], count: 0 }));
  for (const group of groups) entries[group].count++;
  const given = colours.assign(entries.toSorted((a, b) => b.count - a.count).map(({ key }) => key));
  fills = kinds.map((key) => given.get(key) ?? REST);
  const shown = entries.filter(({ key }) => given.has(key)).sort((a, b) => a.name.localeCompare(b.name));
  const others = entries.length - shown.length;
  if (others) shown.push({ key: "rest", name: counted(others, "other kind", "other kinds") });
  for (const entry of shown) entry.colour = given.get(entry.key) ?? REST;
  mirror(byId("legend"), shown, ({ key }) => key, () => {
    const [swatch, label] = [make("span", "swatch"), make("span", "clipped")];
    const update = ({ colour, name }) => {
      swatch.style.background = colour;
      setText(label, (label.title = name));
    };
    return { element: make("li", "", swatch, label), update };
  });
}

function summary({ x, total, lost, off }) {
  const all = counted(total, "entity", "entities");
  return [
    x.length < total ? `${whole(x.length)} of ${all}` : all,
    lost && `${whole(lost)} with no finite position`,
    off && `${whole(off)} switched off`,
  ].filter(Boolean).join(" · ");
}

function draw() {
  const { pen, width, height, theme } = freshPen(canvas);
  if (!dots.x) return;
  Object.assign(camera, { width, height });
  camera.fit(dots.bounds);
  drawGrid(pen, theme);
  if (dots.sides) drawEdges(pen, theme);
  const radius = Math.min(Math.max(90 / Math.sqrt(dots.x.length), 1), 4.5);
  let fill = null;
  dots.x.forEach((x, at) => {
    const [left, top] = camera.toScreen(x, dots.y[at]);
    if (fill !== fills[dots.groups[at]]) pen.fillStyle = fill = fills[dots.groups[at]];
    if (radius < 1.5) return pen.fillRect(left - radius, top - radius, 2 * radius, 2 * radius);
    pen.beginPath();
    pen.arc(left, top, radius, 0, 2 * Math.PI);
    pen.fill();
  });
  if (!dots.selected) return;
  for (const [name, lineWidth] of [["panel", 6], ["text", 2]]) {
    Object.assign(pen, { strokeStyle: theme(name), lineWidth });
    pen.beginPath();
    pen.arc(...camera.toScreen(...dots.selected), radius + 6, 0, 2 * Math.PI);
    pen.stroke();
  }
}

// The edges of the world's Space. A side of null has none.
function drawEdges(pen, theme) {
  const [across, along] = dots.sides;
  const [left, top, right, bottom] = camera.box;
  const within = (value, low, high) => Math.min(Math.max(value, 2 * low - high), 2 * high - low);
  const corner = (x, y) => camera.toScreen(within(x, left, right), within(y, top, bottom));
  const [x0, y0] = corner(across ? 0 : -Infinity, along ? 0 : -Infinity);
  const [x1, y1] = corner(across ?? Infinity, along ?? Infinity);
  pen.strokeStyle = theme("muted");
  pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
}

function drawGrid(pen, theme) {
  const gap = roundUp(70 / camera.scale);
  const [left, top, right, bottom] = camera.box;
  const marks = (low, high) => {
    const first = Math.ceil(low / gap);
    const length = Math.min(Math.floor(high / gap) - first + 1, 100);
    return Array.from({ length }, (_, at) => Number(((first + at) * gap).toPrecision(13)));
  };
  const rule = (line, text, textLeft, textTop) => {
    pen.fillStyle = theme("raised");
    pen.fillRect(...line);
    pen.fillStyle = theme("muted");
    pen.fillText(text, textLeft, textTop);
  };
  for (const x of marks(left, right)) {
    const at = Math.round(camera.toScreen(x, 0)[0]);
    rule([at, 0, 1, camera.height], x, at + 4, camera.height - 6);
  }
  for (const y of marks(top, bottom)) {
    const at = Math.round(camera.toScreen(0, y)[1]);
    rule([0, at, camera.width, 1], at < camera.height - 20 ? y : "", 6, at - 4);
  }
}
