// Starts the page. Each panel that is imported here keeps itself up to date.

import { showStatus, showTrouble } from "./bar.js";
import "./details.js";
import { feed } from "./link.js";
import "./map.js";
import { showReport } from "./report.js";
import { showSettings } from "./settings.js";
import { showSystems } from "./systems.js";
import "./tree.js";

feed({
  question: () => ({ ask: "status" }),
  show(status) {
    showStatus(status);
    showSettings(status);
    showReport(status);
    showSystems(status);
  },
  fail: showTrouble,
  interval: 150,
});
