// One field of a component or resource: its live value, and editing it.

import { button, make, setOptions, setText } from "./dom.js";
import { change, shared } from "./shared.js";
import { complain } from "./toast.js";

const controlOf = (row) => (!row.editable ? "span" : row.choices ? "select" : "input");

export const fieldKey = (row) => JSON.stringify([controlOf(row), row.path]);

export function fieldRow(first, depth, { edit, flip, owner }) {
  let row = first;
  const fold = button("fold", "", `Members of ${row.label}`, () => flip(row.path));
  const label = row.to ? button("link wrapped", "", "", () => change("selected", row.to)) : make("span", "wrapped");
  const link = button("link", "", "", () => change("selected", row.link.id));
  const problem = make("p", "problem");
  const control = make(controlOf(row), row.editable ? "clipped" : "wrapped");
  const value = make("div", "value", control, link);
  const element = make("div", "field", make("div", "label", fold, label), value, problem);
  element.style.setProperty("--depth", Math.max(depth, 0));
  problem.role = "alert";

  // The control follows the world, even with the focus, unless it holds a draft of the user's.
  let drafting = false;
  let sending = 0;
  const hasFocus = () => document.activeElement === control;
  const setDrafting = (now) => control.classList.toggle("draft", (drafting = now));
  const showProblem = (message) => {
    setText(problem, message);
    control.ariaInvalid = Boolean(message);
  };
  const commit = async () => {
    if (!drafting) return;
    setDrafting(false);
    sending++;
    try {
      await edit(row.path, control.value.toWellFormed());
      showProblem("");
    } catch ({ message }) {
      // A refused text stays to be corrected. Once it is left, this row may be gone at any moment.
      const staying = hasFocus() && control.matches("input");
      setDrafting(staying);
      showProblem(staying ? message : "");
      if (staying) problem.scrollIntoView({ block: "nearest" });
      else complain(`${owner} was not changed. ${message}`);
    } finally {
      sending--;
    }
  };
  const abandon = () => {
    setDrafting(false);
    showProblem("");
    update(row);
  };
  if (control.matches("select")) {
    // A key changes a closed list within its own event. That is browsing, where a click is choosing.
    let browsing = false;
    control.onkeypress = () => {
      browsing = true;
      setTimeout(() => (browsing = false));
    };
    control.onkeydown = (event) => {
      if (event.key === "Escape") abandon();
      else if (event.key !== "Enter" && event.key !== "Tab") control.onkeypress();
      else if (drafting) {
        if (event.key === "Enter") event.preventDefault();
        commit();
      }
    };
    control.onchange = () => {
      setDrafting(true);
      if (!browsing) commit();
    };
    control.onblur = () => drafting && abandon();
  }
  if (control.matches("input")) {
    Object.assign(control, { spellcheck: false, autocomplete: "off" });
    control.onfocus = () => drafting || control.select();
    control.oninput = () => setDrafting(true);
    control.onblur = () => hasFocus() || commit(); // With the focus, the user is in another window.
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
      setText(control, row.text);
      control.classList.toggle("failed", Boolean(row.failed));
      return;
    }
    control.ariaLabel = row.label;
    control.title = `${row.text}\nEnter or Tab sets it. Escape leaves it as it was.`;
    control.disabled = shared.readOnly;
    if (row.choices) setOptions(control, [...new Set([...row.choices, row.text])].map((c) => [c, c]));
    if (drafting || sending || control.value === row.text) return;
    control.value = row.text;
    if (hasFocus()) control.select?.(); // So that typing still replaces it.
  }
  return { element, update };
}
