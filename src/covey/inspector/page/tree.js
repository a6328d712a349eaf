// The entity tree: searching, paging and unfolding.

import { button, byId, make, mirror, setOptions, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { feed } from "./link.js";
import { change, keep, onChange, recall, shared } from "./shared.js";
import { complainOfFault } from "./toast.js";

const open = recall("open", {}); // by id, the first child shown
let offset = recall("offset", 0);
let latest = null;

const refresh = feed({
  question: () => ({ ask: "entities", ...shared.search, offset, open }),
  show,
  fail: complainOfFault,
  interval: 400,
});

const pages = pager(turnTo);
byId("pages").append(pages.element);

byId("search").value = shared.search.text;
byId("search").oninput = byId("component").onchange = () => {
  change("search", { text: byId("search").value.toWellFormed(), component: byId("component").value });
  turnTo(0);
};
onChange("selected", () => {
  if (latest) show(latest);
  // Not scrollIntoView, which would move the whole page away from the map that was clicked.
  const [list, row] = [byId("entities"), byId("entities").querySelector(".selected")];
  if (!row) return;
  const [outer, inner] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  list.scrollTop += Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0);
});

// The list is one stop for Tab. Up and Down select, and Right and Left unfold and fold.
const rowButtons = () => [...byId("entities").querySelectorAll(".entity")];
byId("entities").onkeydown = (event) => {
  const buttons = rowButtons();
  const at = buttons.indexOf(event.target);
  if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
  const next = buttons[{ ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[event.key]];
  const fold = event.target.previousSibling;
  if (next) {
    next.focus();
    next.click();
  } else if (event.key === (fold.ariaExpanded === "true" ? "ArrowLeft" : "ArrowRight")) fold.click();
  else return;
  event.preventDefault();
};

function placeTabStop() {
  const buttons = rowButtons();
  const stop = buttons.find((each) => each === document.activeElement)
    ?? buttons.find((each) => each.closest(".selected"))
    ?? buttons[0];
  for (const each of buttons) each.tabIndex = each === stop ? 0 : -1;
}

function turnTo(first) {
  keep("offset", (offset = first));
  byId("entities").scrollTop = 0;
  refresh();
}

function show(reply) {
  latest = reply;
  const searching = shared.search.text.trim() || shared.search.component;
  setText(byId("found"), searching ? counted(reply.total, "match", "matches") : "");
  byId("no-entities").hidden = reply.total > 0;
  setText(byId("no-entities"), searching ? "No entities match." : "This world has no entities.");
  pages.update(reply.offset, reply.total);
  showComponents(reply.components);
  // A search can show an entity twice: as a match, and as the child of one.
  mirror(byId("entities"), reply.rows, (row) => `${row.depth} ${row.id}`, entityRow);
  placeTabStop();
}

function showComponents(components) {
  const select = byId("component");
  const options = components.map(({ key, name, count, off }) => [
    key,
    off ? `${name} (${whole(count - off)} on, ${whole(off)} off)` : `${name} (${whole(count)})`,
  ]);
  const chosen = shared.search.component;
  if (chosen && !components.some(({ key }) => key === chosen)) {
    const last = select.value ? select.selectedOptions[0].text : "A component that is gone (0)";
    options.push([chosen, last.replace(/\([^(]*\)$/, "(0)")]);
  }
  setOptions(select, [["", "Any component"], ...options]);
  if (select.value !== chosen) select.value = chosen;
}

function entityRow({ id, depth }) {
  const [name, parts, badge] = [make("span"), make("span", "parts clipped"), make("span", "badge")];
  const entity = button("entity", "", "", () => change("selected", id));
  const unfold = (first) => {
    if (first === null) delete open[id];
    else open[id] = first;
    keep("open", open);
    refresh();
  };
  const fold = button("fold", "", "Children", () => unfold(id in open ? null : 0));
  const element = make("li", "", make("div", "line", fold, entity));
  let children = null;
  fold.tabIndex = -1;
  entity.append(name, parts, badge);
  element.style.setProperty("--depth", depth);
  element.dataset.id = id;

  const update = (row) => {
    const unfolded = "offset" in row;
    name.className = row.name ? "name wrapped" : "name clipped nameless";
    setText(name, row.name || `#${id}`);
    setText(badge, row.children ? whole(row.children) : "");
    mirror(parts, row.components, String, ([part, on]) => ({
      element: make("span", on ? "" : "off", part),
    }));
    entity.title = `Entity ${id}: ${row.components.map(([part]) => part).join(", ")}`;
    fold.disabled = !row.children;
    fold.ariaExpanded = unfolded;
    element.classList.toggle("selected", id === shared.selected);
    if (unfolded && !children) element.append((children = pager(unfold)).element);
    children?.update(row.offset ?? 0, unfolded ? row.children : 0);
  };
  return { element, update };
}

function pager(turn) {
  let [first, last] = [0, 0];
  const back = [
    button("", "«", "First page", () => turn(0)),
    button("", "‹", "Previous page", () => turn(Math.max(first - latest.page, 0))),
  ];
  const forth = [
    button("", "›", "Next page", () => turn(first + latest.page)),
    button("", "»", "Last page", () => turn(last)),
  ];
  const range = make("span");
  const element = make("div", "pager", ...back, range, ...forth);
  element.hidden = true;
  const update = (start, total) => {
    const { page } = latest;
    [first, last] = [start, Math.floor((total - 1) / page) * page];
    element.hidden = total <= page;
    setText(range, `${whole(first + 1)}–${whole(Math.min(first + page, total))} of ${whole(total)}`);
    for (const each of back) each.disabled = first === 0;
    for (const each of forth) each.disabled = first >= last;
  };
  return { element, update };
}
