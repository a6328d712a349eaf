// Telling the user that something was refused.

import { byId } from "./dom.js";
import { order } from "./link.js";

const toast = byId("toast");
toast.lastElementChild.onclick = () => (toast.hidden = true);

export function complain(message) {
  toast.firstElementChild.textContent = message;
  toast.hidden = false;
}

// For a panel's questions. The bar already tells of a program that is busy or has ended.
export function complainOfFault(refusal) {
  if (!refusal.ended && !refusal.waiting) complain(refusal.message);
}

export function tryOrder(request) {
  toast.hidden = true;
  return order(request).catch((refusal) => complain(refusal.message));
}
