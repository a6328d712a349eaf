// What more than one panel goes by. Ids are strings: not every id fits in a number.

export const shared = { selected: null, search: { text: "", component: "" }, readOnly: false };

const changes = new EventTarget();

export function change(name, value) {
  shared[name] = value;
  changes.dispatchEvent(new Event(name));
}

export function onChange(name, listener) {
  changes.addEventListener(name, listener);
}
