// The numbers of the program's `report`, plotted against the tick.

import { freshPen, onResize } from "./canvas.js";
import { Colours } from "./colours.js";
import { button, byId, make, mirror, setText } from "./dom.js";
import { brief, roundUp } from "./format.js";
import { feed } from "./link.js";
import { keep, recall } from "./shared.js";
import { complainOfFault } from "./toast.js";

const MARGIN = { left: 62, right: 18, top: 12, bottom: 22 };
const BETWEEN = 16; // pixels between two plots

const colours = new Colours();
const hidden = new Set(recall("hidden series", []));
let history = { ticks: [], series: [] };

const refresh = feed({
  question: () => (byId("report").hidden ? null : { ask: "report" }),
  show,
  fail: complainOfFault,
  interval: 150,
});
onResize(byId("plot"), draw);

export function showReport({ hasReport }) {
  if (byId("report").hidden !== hasReport) return;
  byId("report").hidden = !hasReport;
  refresh();
}

function show(reply) {
  history = reply;
  const given = colours.assign(reply.series.map(({ name }) => name));
  for (const series of reply.series) series.colour = given.get(series.name);
  setText(byId("report-problem"), reply.problem || (reply.series.length ? "" : "The report has no numbers."));
  mirror(byId("series"), reply.series, ({ name }) => name, seriesEntry);
  draw();
}

function seriesEntry({ name }) {
  const [swatch, figure] = [make("span", "swatch"), make("span", "figure")];
  const toggle = button("bare", "", "", () => {
    if (!hidden.delete(name)) hidden.add(name);
    keep("hidden series", [...hidden]);
    show(history);
  });
  toggle.title = "Show or hide it";
  toggle.append(swatch, make("span", "wrapped", name), figure);
  const update = ({ colour, values }) => {
    swatch.style.background = colour;
    toggle.ariaPressed = !hidden.has(name);
    setText(figure, brief(values.at(-1)));
  };
  return { element: make("li", "", toggle), update };
}

// Counts share one plot and fractions another, or a share of 0.6 would lie flat under a thousand sheep.
function draw() {
  const { pen, width, height, theme } = freshPen(byId("plot"));
  const { ticks, series } = history;
  const shown = series.filter(({ name, values }) => !hidden.has(name) && values.some((value) => value !== null));
  const plots = [true, false].map((kind) => shown.filter(({ whole }) => whole === kind)).filter((all) => all.length);
  if (!plots.length || !width) return;
  const [first, last] = [ticks[0], Math.max(ticks.at(-1), ticks[0] + 10)];
  const across = (tick) => MARGIN.left + ((tick - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const tall = (height - MARGIN.top - MARGIN.bottom + BETWEEN) / plots.length - BETWEEN;
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", fillStyle: theme("muted") });
  const gap = Math.max(roundUp(((last - first) * 90) / width), 1);
  for (let tick = Math.ceil(first / gap) * gap; tick <= last; tick += gap) pen.fillText(brief(tick), across(tick), height - 9);
  plots.forEach((lines, at) => {
    const up = drawAxis(pen, lines, MARGIN.top + at * (tall + BETWEEN), tall, across(last), theme);
    for (const { colour, values } of lines) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: 1.75, lineJoin: "round", lineCap: "round" });
      pen.beginPath();
      values.forEach((value, row) => {
        if (value === null) return;
        if ((values[row - 1] ?? null) === null) pen.moveTo(across(ticks[row]) - 1, up(value));
        pen.lineTo(across(ticks[row]), up(value));
      });
      pen.stroke();
    }
  });
}

// Returns what turns a value into a height on the canvas.
function drawAxis(pen, lines, top, tall, right, theme) {
  const numbers = lines.flatMap(({ values }) => values.filter((value) => value !== null));
  const [least, most] = [Math.min(...numbers), Math.max(...numbers)];
  const reach = Math.max(most - least, Math.abs(most) / 1000) || 1;
  const gap = Math.max(roundUp(reach / Math.max(tall / 24, 2)), lines[0].whole ? 1 : 0);
  const low = Math.floor(least / gap);
  const count = Math.max(Math.ceil(most / gap) - low, 1);
  const up = (value) => top + tall - ((value / gap - low) / count) * tall;
  pen.textAlign = "right";
  for (let line = 0; line <= count; line++) {
    const value = (low + line) * gap;
    pen.fillStyle = theme("line");
    pen.fillRect(MARGIN.left, Math.round(up(value)), right - MARGIN.left, 1);
    pen.fillStyle = theme("muted");
    pen.fillText(brief(value), MARGIN.left - 8, up(value));
  }
  return up;
}
