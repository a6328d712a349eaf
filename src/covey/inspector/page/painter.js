// Drawing the map: a background, the grid, links, and the entities as dots or cells.

import { freshPen } from "./canvas.js";
import { GROUND } from "./colours.js";
import { roundUp } from "./format.js";

const SMALLEST_CELL = 3; // pixels
const LARGEST_DOT = 12;

export function paint(canvas, camera, dots) {
  const { pen, width, height, theme } = freshPen(canvas);
  if (!dots.source && !dots.picture) return;
  Object.assign(camera, { width, height });
  camera.fit(dots.bounds);
  drawGrid(pen, camera, theme);
  if (dots.picture) drawPicture(pen, camera, dots.picture);
  if (dots.sides) drawEdges(pen, camera, dots.sides, theme);
  // A crowd has smaller dots, and all grow as the map is zoomed.
  const fitted = Math.min(Math.max(90 / Math.sqrt(dots.total), 1), 4.5);
  const radius = Math.min(fitted * Math.max(camera.closeness, 1) ** 0.75, LARGEST_DOT);
  const asCells = dots.cells && (camera.scale >= SMALLEST_CELL || camera.scale >= radius);
  if (asCells) drawCells(pen, camera, dots);
  if (dots.lines) drawLines(pen, camera, dots.lines, theme);
  if (!asCells) drawDots(pen, camera, dots, radius);
  if (!dots.selected) return;
  for (const [name, lineWidth] of [["panel", 6], ["text", 2]]) {
    Object.assign(pen, { strokeStyle: theme(name), lineWidth });
    pen.beginPath();
    pen.arc(...camera.toScreen(...dots.selected), (asCells ? camera.scale * 0.7 : radius) + 6, 0, 2 * Math.PI);
    pen.stroke();
  }
}

// An array's levels as an image, with the size that it covers: the Space, or else a unit an item.
export function pictureOf({ levels, sampled: [across, along], shape }, turned, sides) {
  const image = new OffscreenCanvas(...(turned ? [along, across] : [across, along]));
  const pixels = new ImageData(image.width, image.height);
  const bytes = atob(levels);
  for (let at = 0; at < bytes.length; at++) {
    const level = bytes.charCodeAt(at); // 0 is for no number.
    const pixel = turned ? at : (at % along) * across + Math.floor(at / along);
    if (level) pixels.data.set(GROUND[level], 4 * pixel);
  }
  image.getContext("2d").putImageData(pixels, 0, 0);
  return { image, size: sides?.every(Boolean) ? sides : turned ? shape.toReversed() : shape };
}

function drawPicture(pen, camera, { image, size }) {
  pen.save();
  pen.imageSmoothingEnabled = false;
  pen.translate(...camera.toScreen(0, 0));
  pen.scale(camera.scale, camera.scale * camera.down);
  pen.drawImage(image, 0, 0, ...size);
  pen.restore();
}

function eachInView(pen, camera, { x, y, fills }, reach, drawOne) {
  let fill = null;
  for (let at = 0; at < x.length; at++) {
    const [left, top] = camera.toScreen(x[at], y[at]);
    if (left < -reach || top < -reach || left > camera.width + reach || top > camera.height + reach) continue;
    if (fill !== fills[at]) pen.fillStyle = fill = fills[at];
    drawOne(left, top);
  }
}

function drawDots(pen, camera, dots, radius) {
  eachInView(pen, camera, dots, radius, (left, top) => {
    if (radius < 1.5) return pen.fillRect(left - radius, top - radius, 2 * radius, 2 * radius);
    pen.beginPath();
    pen.arc(left, top, radius, 0, 2 * Math.PI);
    pen.fill();
  });
}

// Each further entity in a cell is drawn smaller, and a background shows round them all.
function drawCells(pen, camera, dots) {
  const full = dots.picture || dots.lines ? camera.scale * 0.7 : camera.scale - (camera.scale > 6);
  const snap = (pixels) => Math.round(pixels * devicePixelRatio) / devicePixelRatio;
  const last = new Map(); // by cell, the size drawn there
  eachInView(pen, camera, dots, full, (left, top) => {
    const cell = Math.round(left * 8) * 2 ** 20 + Math.round(top * 8);
    const size = last.has(cell) ? Math.max(last.get(cell) * 0.6, full / 5) : full;
    last.set(cell, size);
    const [x, y] = [snap(left - size / 2), snap(top - size / 2)];
    pen.fillRect(x, y, snap(left + size / 2) - x || 1, snap(top + size / 2) - y || 1);
  });
}

// The ends come in pairs.
function drawLines(pen, camera, { x, y }, theme) {
  pen.strokeStyle = theme("muted");
  pen.globalAlpha = Math.min(Math.max(25 / Math.sqrt(x.length), 0.2), 1);
  for (let at = 0; at < x.length; at += 2) {
    pen.beginPath();
    pen.moveTo(...camera.toScreen(x[at], y[at]));
    pen.lineTo(...camera.toScreen(x[at + 1], y[at + 1]));
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

// The edges of the world's Space. A side of null has none.
function drawEdges(pen, camera, [across, along], theme) {
  const [left, top, right, bottom] = camera.box;
  const within = (value, low, high) => Math.min(Math.max(value, 2 * low - high), 2 * high - low);
  const corner = (x, y) => camera.toScreen(within(x, left, right), within(y, top, bottom));
  const [x0, y0] = corner(across ? 0 : -Infinity, along ? 0 : -Infinity);
  const [x1, y1] = corner(across ?? Infinity, along ?? Infinity);
  pen.strokeStyle = theme("muted");
  pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
}

function drawGrid(pen, camera, theme) {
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
