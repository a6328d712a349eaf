// Starts the page. Each panel that is imported here keeps itself up to date.

import { showStatus, showTrouble } from "./bar.js";
import "./details.js";
import { feed } from "./link.js";
import "./map.js";
import { showSystems } from "./systems.js";
import "./tree.js";

feed({
  question: () => ({ ask: "status" }),
  show(status) {
    showStatus(status);
    showSystems(status);
  },
  fail: showTrouble,
  interval: 150,
});
