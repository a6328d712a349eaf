// What more than one panel goes by. Ids are strings: not every id fits in a number.

// What is kept lasts through a reload. The path holds the run's token, so another run starts afresh.
const kept = (name) => `${location.pathname} ${name}`;
export const recall = (name, otherwise) => JSON.parse(storage()?.getItem(kept(name)) ?? null) ?? otherwise;
export const keep = (name, value) => storage()?.setItem(kept(name), JSON.stringify(value));

function storage() {
  try {
    return sessionStorage;
  } catch {
    return null; // A browser that blocks third-party cookies denies it to a notebook's frame.
  }
}

export const shared = {
  selected: recall("selected", null),
  search: recall("search", { text: "", component: "" }),
  readOnly: false,
  restarts: 0,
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
