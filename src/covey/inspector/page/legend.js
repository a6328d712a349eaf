// What the map's colours mean: a legend of kinds or of a field's values, and scales for numbers.

import { Colours, css, GROUND, REST, SCALE } from "./colours.js";
import { byId, make, mirror, setText } from "./dom.js";
import { brief, counted } from "./format.js";

const FEW = 12;
const colours = new Colours();
const SHADES = SCALE.map(css);

// Returns each dot's colour. The commonest groups get one each, and the others share a grey.
export function showLegend({ kinds = [], legend, groups = [], scale, array, layers }) {
  const entries = kinds.map((key, at) => ({ key, name: legend[at], count: 0 }));
  for (const group of groups) if (group >= 0) entries[group].count++;
  // A few values take their colours in order, as a report's series do, so the two tend to agree.
  const inOrder = layers?.colour?.shown && entries.length <= FEW;
  // Beside a scale, a kind's own colour would be read as a number.
  const ranked = scale ? [] : inOrder ? entries : entries.toSorted((a, b) => b.count - a.count);
  const given = colours.assign(ranked.map(({ key }) => key));
  const shown = entries.filter(({ key }) => given.has(key)).sort((a, b) => a.name.localeCompare(b.name));
  const others = entries.length - shown.length;
  if (others) shown.push({ key: "rest", name: scale ? "no value" : counted(others, "other kind", "other kinds") });
  for (const entry of shown) entry.colour = given.get(entry.key) ?? REST;
  mirror(byId("legend"), shown, ({ key }) => key, legendEntry);
  const scales = [scale && { ...scale, ramp: SCALE }, array && { ...array, ramp: GROUND }].filter(Boolean);
  mirror(byId("scales"), scales, ({ ramp }) => ramp, scaleEntry);
  const levels = atob(scale?.levels ?? "");
  return groups.map((group, at) => (group < 0 ? SHADES[levels.charCodeAt(at)] : given.get(kinds[group]) ?? REST));
}

function legendEntry() {
  const [swatch, label] = [make("span", "swatch"), make("span", "wrapped")];
  const update = ({ colour, name }) => {
    swatch.style.background = colour;
    setText(label, name);
  };
  return { element: make("li", "", swatch, label), update };
}

function scaleEntry({ ramp }) {
  const [label, least, bar, most] = ["wrapped", "figure", "ramp", "figure"].map((kind) => make("span", kind));
  bar.style.background = `linear-gradient(to right, ${ramp.filter((_, at) => at % 17 === 0).map(css)})`;
  const update = ({ name, low, high }) => {
    setText(label, name);
    setText(least, brief(low));
    setText(most, brief(high));
  };
  return { element: make("li", "", label, least, bar, most), update };
}
