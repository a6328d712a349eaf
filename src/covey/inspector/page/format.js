// Numbers, as every panel shows them.

export const whole = (number) => number.toLocaleString("en-US");

export const counted = (number, one, many) => `${whole(number)} ${number === 1 ? one : many}`;

export function duration(milliseconds) {
  const [size, unit] =
    milliseconds >= 999.5 ? [1000, "s"] : milliseconds >= 0.9995 ? [1, "ms"] : [0.001, "µs"];
  const amount = milliseconds / size;
  return `${amount.toFixed(amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2)} ${unit}`;
}

// The least of 1, 2 or 5 times a power of ten that is not below `amount`.
export function roundUp(amount) {
  const power = 10 ** Math.floor(Math.log10(amount));
  return [1, 2, 5, 10].find((factor) => factor * power >= amount) * power;
}

// Short enough for an axis or a legend. Null is for no number.
export function brief(number) {
  if (number === null) return "–";
  const size = Math.abs(number);
  if (size >= 1e9 || (size && size < 1e-4)) return number.toExponential(3).replace(/\.?0+e/, "e");
  return size >= 1000 ? whole(Math.round(number)) : String(Number(number.toPrecision(4)));
}
