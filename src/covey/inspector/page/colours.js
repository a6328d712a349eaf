// Colours that each stand for one thing.

// Those that are easiest to tell apart come first. All show on the light theme and the dark.
const PALETTE = [
  "#5ea2f5", "#f6994a", "#48c9c4", "#ee80ba", "#aa86f0", "#70d082", "#e8c04a", "#ef5350",
  "#3558e0", "#a5622a", "#14857c", "#c2258f", "#7b3fd1", "#2f9127", "#9a9416", "#a82a35",
  "#a5dcf5", "#f5c4a8", "#b9e636", "#e743f0",
];
export const REST = "#7d8696";

// Hands out the palette. No two keys share a colour, and a key keeps its own for as long as it can.
export class Colours {
  #held = new Map(); // by key, the longest unused first
  #palette;

  constructor(most = PALETTE.length) {
    this.#palette = PALETTE.slice(0, most);
  }

  // Returns a Map with a colour for each of the first `keys`, as many as there are colours.
  assign(keys) {
    const chosen = keys.slice(0, this.#palette.length);
    const given = new Map(chosen.map((key) => [key, this.#held.get(key)]));
    const idle = [...this.#held].filter(([key]) => !given.has(key));
    const taken = new Set(this.#held.values());
    const free = this.#palette.filter((colour) => !taken.has(colour));
    for (const [key, colour] of given) given.set(key, colour ?? free.shift() ?? idle.shift()[1]);
    this.#held = new Map([...idle, ...given]);
    return given;
  }
}

export const css = ([red, green, blue, alpha]) => `rgb(${red} ${green} ${blue} / ${alpha / 255})`;

// A colour for each of 256 levels, blended between evenly spaced stops.
const ramp = (...stops) =>
  Array.from({ length: 256 }, (_, level) => {
    const along = (level / 256) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(along));
    return from.map((part, at) => Math.round(part + (to[at] - part) * (along % 1)));
  });

// For a field's numbers. It grows lighter all the way, so it can be read without telling hues apart.
export const SCALE = ramp([70, 70, 210, 255], [175, 70, 190, 255], [240, 110, 90, 255], [245, 200, 50, 255]);
// For a background: faint, so that entities show on it.
export const GROUND = ramp([60, 160, 90, 10], [60, 160, 90, 120]);
