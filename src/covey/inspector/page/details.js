// The selected entity's components, or the world's resources, as cards of fields.

import { button, byId, make, mirror, setText } from "./dom.js";
import { fieldKey, fieldRow } from "./field.js";
import { counted } from "./format.js";
import { feed, order } from "./link.js";
import { change, keep, onChange, recall, shared } from "./shared.js";
import { complainOfFault, tryOrder } from "./toast.js";

const flipped = new Map(recall("flipped", [])); // the paths that the user has unfolded or folded
const folded = new Set(recall("folded", [])); // cards, by key: a class stays folded on every entity
let onEntity = recall("onEntity", false);

const subject = () => (onEntity ? shared.selected : null);

const refresh = feed({
  question: () =>
    onEntity && !shared.selected ? null : { ask: "details", id: subject(), flipped: [...flipped.values()] },
  show,
  fail: complainOfFault,
  interval: 150,
});

byId("entity-tab").onclick = () => turnTo(true);
byId("resources-tab").onclick = () => turnTo(false);
onChange("selected", () => turnTo(true));
onChange("readOnly", refresh);
turnTo(onEntity);

function turnTo(entity) {
  keep("onEntity", (onEntity = entity));
  byId("entity-tab").ariaSelected = entity;
  byId("resources-tab").ariaSelected = !entity;
  if (entity && !shared.selected) show({ sections: [] });
  refresh();
}

function show(details) {
  const id = subject();
  byId("subject").hidden = !details.alive;
  if (details.alive) showSubject(id, details);
  byId("no-sections").hidden = details.sections.length > 0;
  setText(byId("no-sections"), whyEmpty(id, details));
  mirror(byId("sections"), details.sections, ({ key }) => `${id} ${key}`, (section) => card(id, section));
}

function whyEmpty(id, details) {
  if (!onEntity) return "This world has no resources.";
  if (!id) return "Pick an entity from the list or the map.";
  return details.alive ? "It has no components." : `Entity ${id} is no longer alive.`;
}

function showSubject(id, { name, parent, children }) {
  const facts = [
    name && `Entity ${id}`,
    children && counted(children, "child", "children"),
    parent && "child of",
  ];
  setText(byId("subject-name"), name || `Entity ${id}`);
  setText(byId("subject-facts"), facts.filter(Boolean).join(" · "));
  setText(byId("parent"), parent?.label ?? "");
  byId("parent").hidden = !parent;
  byId("parent").onclick = () => change("selected", parent.id);
  byId("despawn").disabled = shared.readOnly;
  byId("despawn").title = children ? "Despawn it, and its descendants" : "";
  byId("despawn").onclick = () => tryOrder({ ask: "despawn", id });
}

function card(id, { key, name, kind, transient, on }) {
  const [fields, toggle] = [make("div", "fields"), make("input", "switch")];
  const badge = make("span", "badge", transient ? "transient" : kind);
  const fold = button("fold", "", `Fields of ${name}`, () => {
    if (!folded.delete(key)) folded.add(key);
    keep("folded", [...folded]);
    showFolded();
  });
  const showFolded = () => (fold.ariaExpanded = !(fields.hidden = folded.has(key)));
  const title = make("h4", "wrapped", name);
  const header = make("header", "", fold, title, badge, toggle);
  title.onclick = () => fold.click();
  showFolded();
  const element = make("section", "card", header, fields);
  element.ariaLabel = name;
  Object.assign(toggle, { type: "checkbox", role: "switch", hidden: on === undefined });
  toggle.ariaLabel = toggle.title = `${name} is switched on`;
  toggle.onclick = (event) => {
    tryOrder({ ask: "switch", id, component: key, on: toggle.checked });
    event.preventDefault(); // It moves when the world says so.
  };
  toggle.addEventListener("keydown", ({ key }) => key === "Enter" && toggle.click());

  const actions = {
    owner: id ? `Entity ${id}` : name,
    edit: (path, text) => order({ ask: "edit", id, path, text }),
    flip(path) {
      const name = JSON.stringify(path);
      if (!flipped.delete(name)) flipped.set(name, path);
      keep("flipped", [...flipped]);
      refresh();
    },
  };
  // A component's paths begin with its class, which is the card itself and no level of indent.
  const top = key === "properties" ? 1 : 2;
  const update = (section) => {
    element.classList.toggle("off", section.on === false);
    fold.disabled = !section.rows.length;
    toggle.checked = section.on;
    toggle.disabled = shared.readOnly;
    mirror(fields, section.rows, fieldKey, (row) => fieldRow(row, row.path.length - top, actions));
  };
  return { element, update };
}
