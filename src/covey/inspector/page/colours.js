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
