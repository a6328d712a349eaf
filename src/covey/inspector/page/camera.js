// Which part of the world the map shows: fitting, zooming and moving.

const PADDING = 26;

export class Camera {
  x = 0; // the place in the middle
  y = 0;
  scale = 1; // pixels for one unit
  width = 1;
  height = 1;
  down = 1; // -1 draws y upwards
  free = false; // whether the user has zoomed or moved
  #bounds = null;
  #fitted = 1; // the scale that shows everything

  toScreen(x, y) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale * this.down + this.height / 2,
    ];
  }

  toWorld(left, top) {
    return [
      (left - this.width / 2) / this.scale + this.x,
      ((top - this.height / 2) * this.down) / this.scale + this.y,
    ];
  }

  get box() {
    const [across, along] = [this.width / 2 / this.scale, this.height / 2 / this.scale];
    return [this.x - across, this.y - along, this.x + across, this.y + along];
  }

  get closeness() {
    return this.scale / this.#fitted;
  }

  // Moves a place that is out of view to the middle. Returns whether it had to.
  reveal(x, y) {
    const [left, top] = this.toScreen(x, y);
    const margin = PADDING / 2;
    if (Math.min(left, top, this.width - left, this.height - top) >= margin) return false;
    Object.assign(this, { x, y, free: true });
    return true;
  }

  reset() {
    this.free = false;
    this.#bounds = null;
  }

  // The view grows to hold the entities, and shrinks only by a leap, so that it does not wobble.
  fit(bounds) {
    if (this.free || !bounds) return;
    const size = ([left, right, top, bottom]) => Math.max(right - left, bottom - top);
    const grown = (this.#bounds ?? bounds).map((edge, at) => (at % 2 ? Math.max : Math.min)(edge, bounds[at]));
    this.#bounds = size(bounds) && size(bounds) < size(grown) / 3 ? bounds : grown;
    const [left, right, top, bottom] = this.#bounds;
    const room = (pixels) => Math.max(pixels - 2 * PADDING, 1);
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    const scale = Math.min(room(this.width) / (right - left), room(this.height) / (bottom - top));
    this.#setScale(Number.isFinite(scale) ? scale : 10);
    this.#fitted = this.scale;
  }

  zoom(left, top, factor) {
    const [x, y] = this.toWorld(left, top);
    this.#setScale(this.scale * factor);
    const [movedLeft, movedTop] = this.toScreen(x, y);
    this.move(left - movedLeft, top - movedTop);
  }

  move(across, along) {
    this.free = true;
    this.x -= across / this.scale;
    this.y -= (along * this.down) / this.scale;
  }

  // No closer than a double can tell pixels apart.
  #setScale(scale) {
    const closest = 1e12 / Math.max(Math.abs(this.x), Math.abs(this.y), 1e-30);
    this.scale = Math.max(Math.min(scale, closest), 1e-110);
  }
}
