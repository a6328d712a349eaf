// What more than one panel goes by. Ids are strings: not every id fits in a number.

// What is kept lasts through a reload. The path holds the run's token, so another run starts afresh.
const kept = (name) => `${location.pathname} ${name}`;
export const recall = (name, otherwise) => JSON.parse(sessionStorage.getItem(kept(name))) ?? otherwise;
export const keep = (name, value) => sessionStorage.setItem(kept(name), JSON.stringify(value));

export const shared = {
  selected: recall("selected", null),
  search: recall("search", { text: "", component: "" }),
  readOnly: false,
};

const changes = new EventTarget();

export function change(name, value) {
  shared[name] = value;
  keep(name, value);
  changes.dispatchEvent(new Event(name));
}

export function onChange(name, listener) {
  changes.addEventListener(name, listener);
}
