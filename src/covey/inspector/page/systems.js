// The systems in running order, and a stacked chart of their recent times.

import { freshPen, onResize } from "./canvas.js";
import { PALETTE } from "./colours.js";
import { byId, make, mirror, setText } from "./dom.js";
import { duration, roundUp } from "./format.js";

const SAMPLES = 120;
const MARGIN = { left: 56, right: 12, top: 16, bottom: 14 };

let systems = [];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const totals = () => (systems[0]?.times ?? []).map((_, at) => sum(systems.map((s) => s.times[at])));

onResize(byId("chart"), drawChart);

export function showSystems(latest) {
  systems = latest.map((system, index) => ({ ...system, colour: PALETTE[index % PALETTE.length] }));
  mirror(byId("schedule"), systems, (system) => `${system.stage} ${system.name}`, systemRow);
  const steps = totals();
  const summary = steps.length ? `${duration(sum(steps) / steps.length)} in all, on average` : "";
  setText(byId("total"), systems.length ? summary : "This world has none.");
  drawChart();
}

function systemRow({ name, stage, compiled }) {
  const [swatch, mean, worst] = [make("span", "swatch"), make("td"), make("td")];
  const badge = make("span", "badge", compiled ? "compiled" : "");
  const label = make("div", "", swatch, make("span", "clipped", name), badge);
  const element = make("tr", "", make("td", "", label), make("td", "", stage), mean, worst);
  label.title = name;
  const update = (system) => {
    const runs = system.times.filter((time) => time !== null);
    swatch.style.background = system.colour;
    element.classList.toggle("resting", !runs.length);
    setText(mean, runs.length ? duration(sum(runs) / runs.length) : "–");
    setText(worst, runs.length ? duration(Math.max(...runs)) : "–");
  };
  return { element, update };
}

function drawChart() {
  const { pen, width, height, theme } = freshPen(byId("chart"));
  const steps = totals();
  // One slow step must not flatten the rest. It runs off the top, and the table has its figure.
  const usual = steps.toSorted((a, b) => a - b)[Math.floor(steps.length * 0.85)];
  const highest = Math.min(Math.max(0, ...steps), 1.5 * usual || Infinity);
  if (!highest) return;
  const gap = roundUp(highest / 4);
  const lines = Math.ceil(highest / gap);
  const [floor, right] = [height - MARGIN.bottom, width - MARGIN.right];
  const scale = (floor - MARGIN.top) / (gap * lines);
  pen.textAlign = "right";
  pen.textBaseline = "middle";
  for (let line = 0; line <= lines; line++) {
    const y = Math.round(floor - line * gap * scale);
    pen.fillStyle = theme("line");
    pen.fillRect(MARGIN.left, y, right - MARGIN.left, 1);
    pen.fillStyle = theme("muted");
    pen.fillText(line ? duration(line * gap).replace(/\.0+ /, " ") : "0", MARGIN.left - 8, y);
  }
  const edge = (at) => Math.round(right - ((steps.length - at) * (right - MARGIN.left)) / SAMPLES);
  steps.forEach((_, at) => {
    let top = floor;
    for (const system of systems) {
      const size = system.times[at] * scale;
      pen.fillStyle = system.colour;
      pen.fillRect(edge(at), (top -= size), edge(at + 1) - edge(at), size);
    }
  });
}
