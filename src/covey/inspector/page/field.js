// One field of a component or resource: its live value, and editing it.

import { button, make, setOptions, setText } from "./dom.js";
import { change, shared } from "./shared.js";

const controlOf = (row) => (!row.editable ? "span" : row.choices ? "select" : "input");

export const fieldKey = (row) => JSON.stringify([controlOf(row), row.path]);

export function fieldRow(first, depth, { edit, flip }) {
  let row = first;
  const fold = button("fold", "", `Members of ${row.label}`, () => flip(row.path));
  const label = row.to ? button("link clipped", "", "", () => change("selected", row.to)) : make("span", "clipped");
  const link = button("link", "", "", () => change("selected", row.link.id));
  const problem = make("p", "problem");
  const control = make(controlOf(row), "clipped");
  const value = make("div", "value", control, link);
  const element = make("div", "field", make("div", "label", fold, label), value, problem);
  element.style.setProperty("--depth", Math.max(depth, 0));
  problem.role = "alert";

  // While a box has the focus, or holds a text that was refused, its text is the user's.
  let drafting = false;
  let typed = false;
  const complain = (message) => {
    setText(problem, message);
    control.ariaInvalid = Boolean(message);
    if (message) problem.scrollIntoView({ block: "nearest" });
  };
  const commit = async () => {
    [drafting, typed] = [true, false];
    try {
      await edit(row.path, control.value.toWellFormed());
      complain("");
      drafting = typed;
    } catch (refusal) {
      complain(refusal.message);
      drafting = control.matches("input");
    }
  };
  const abandon = () => {
    drafting = typed = false;
    complain("");
    update(row);
  };
  if (control.matches("select")) control.onchange = commit;
  if (control.matches("input")) {
    Object.assign(control, { spellcheck: false, autocomplete: "off" });
    control.onfocus = () => {
      drafting = true;
      if (!typed) control.select();
    };
    control.oninput = () => (drafting = typed = true);
    control.onblur = () => {
      if (document.activeElement === control) return; // The user has only gone to another window.
      if (typed) commit();
      else if (!problem.textContent) drafting = false;
    };
    control.onkeydown = async ({ key, isComposing }) => {
      if (key === "Escape") abandon();
      else if (key === "Enter" && !isComposing) await commit();
      else return;
      if (!drafting) control.blur();
    };
  }

  function update(latest) {
    row = latest;
    setText(label, row.label);
    label.title = row.type ? `${row.label}: ${row.type}` : row.label;
    fold.disabled = !("open" in row);
    fold.ariaExpanded = Boolean(row.open);
    link.hidden = !row.link;
    link.disabled = !row.link?.alive;
    setText(link, row.link?.alive ? "Show" : "dead");
    if (!row.editable) {
      setText(control, (control.title = row.text));
      control.classList.toggle("failed", Boolean(row.failed));
      return;
    }
    control.ariaLabel = row.label;
    control.title = row.choices ? "" : "Enter or Tab sets it. Escape leaves it as it was.";
    control.disabled = shared.readOnly;
    if (row.choices) setOptions(control, [...new Set([...row.choices, row.text])].map((c) => [c, c]));
    if (!drafting && control.value !== row.text) control.value = row.text;
  }
  return { element, update };
}
