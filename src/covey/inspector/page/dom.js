// Making and updating elements. What the world supplies only ever becomes text, never markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function button(className, text, label, onclick) {
  const element = make("button", className, text);
  if (label) element.ariaLabel = element.title = label;
  element.onclick = onclick;
  return element;
}

// Leaves equal text alone, so that it can be selected and copied while the page refreshes.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const views = new WeakMap();

// Makes the children of `parent` mirror `items`. `create(item)` returns {element, update}. An
// element lasts as long as its key, so a refresh takes away neither the focus nor a click.
export function mirror(parent, items, keyOf, create) {
  const old = views.get(parent) ?? new Map();
  const kept = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const view = kept.get(key) ?? old.get(key) ?? create(item);
    view.update?.(item);
    kept.set(key, view);
  }
  for (const [key, view] of old) if (!kept.has(key)) view.element.remove();
  let next = parent.firstChild;
  for (const { element } of kept.values()) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
  views.set(parent, kept);
}

// `options` are [value, text] pairs.
export function setOptions(select, options) {
  mirror(select, options, ([value]) => value, ([value]) => {
    const element = make("option");
    element.value = value;
    return { element, update: ([, text]) => setText(element, text) };
  });
}
