// Where a step's time goes: a row for all that runs in it, and a stacked chart of recent steps.

import { freshPen, onResize } from "./canvas.js";
import { Colours, REST } from "./colours.js";
import { byId, make, mirror, setText } from "./dom.js";
import { counted, duration, roundUp } from "./format.js";

const BARS = 120;
const COLOURED = 8; // The costliest rows have a colour each. More could not be told apart in a bar.
const MARGIN = { left: 56, right: 12, top: 16, bottom: 14 };

const colours = new Colours(COLOURED);
let rows = []; // the systems in running order, then the others
let stack = []; // the chart's layers, from the bottom
let byCost = true;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const totals = (layers) => (rows[0]?.times ?? []).map((_, at) => sum(layers.map((row) => row.times[at])));
const costliest = () => rows.toSorted((a, b) => b.mean - a.mean);

onResize(byId("chart"), drawChart);
byId("in-order").onclick = () => {
  byId("in-order").ariaPressed = byCost;
  byCost = !byCost;
  showRows();
};

export function showSystems({ systems, others, timed }) {
  rows = [...systems, ...others];
  const ranked = costliest().filter((row) => row.mean !== null);
  const given = colours.assign(ranked.map(({ key }) => key));
  for (const row of rows) row.colour = given.get(row.key) ?? REST;
  stack = [...ranked.slice(0, COLOURED), { colour: REST, times: totals(ranked.slice(COLOURED)) }];
  const cost = (draws) => sum(ranked.filter((row) => row.draws === draws).map((row) => row.mean));
  const drawing = cost(true) ? ` + ${duration(cost(true))} drawing` : "";
  const summary = `${duration(cost(false))} a step${drawing}, over ${counted(timed, "step", "steps")}`;
  setText(byId("total"), (byId("total").title = timed ? summary : "Times come with the next step."));
  showRows();
  drawChart();
}

function showRows() {
  mirror(byId("schedule"), byCost ? costliest() : rows, ({ key }) => key, timeRow);
}

function timeRow() {
  const [swatch, name] = [make("span", "swatch"), make("span", "name")];
  const [stage, mean, worst] = [make("td"), make("td"), make("td")];
  const badge = make("span", "badge");
  const label = make("div", "", swatch, name, badge);
  const element = make("tr", "", make("td", "", label), stage, mean, worst);
  const update = (row) => {
    const ran = row.mean !== null;
    swatch.style.background = ran ? row.colour : "none";
    element.classList.toggle("resting", !ran);
    setText(name, row.name);
    setText(badge, row.compiled ? "compiled" : "");
    setText(stage, row.stage === "rest" ? "" : row.stage);
    setText(mean, ran ? duration(row.mean) : "–");
    setText(worst, ran ? duration(row.worst) : "–");
  };
  return { element, update };
}

function drawChart() {
  const { pen, width, height, theme } = freshPen(byId("chart"));
  const steps = totals(stack);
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
  const edge = (at) => Math.round(right - ((steps.length - at) * (right - MARGIN.left)) / BARS);
  steps.forEach((_, at) => {
    let top = floor;
    for (const layer of stack) {
      const size = layer.times[at] * scale;
      pen.fillStyle = layer.colour;
      pen.fillRect(edge(at), (top -= size), edge(at + 1) - edge(at), size);
    }
  });
}
