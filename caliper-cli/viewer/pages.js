// The registry of views. A page gets a tab if its view applies.

/** @import { Screen } from "viewer/table/types.js" */
/** @import { Run, View } from "viewer/types.js" */
import { findingsPanel, sheetPanels } from "viewer/panels.js";
import { activity } from "viewer/views/activity.js";
import { callTree } from "viewer/views/call-tree.js";
import { chartBuilder } from "viewer/views/chart-builder.js";
import { difference } from "viewer/views/difference.js";
import { functions } from "viewer/views/functions.js";
import { iterations } from "viewer/views/iterations.js";
import { memory } from "viewer/views/memory.js";
import { messages } from "viewer/views/messages.js";
import { network } from "viewer/views/network.js";
import { overview } from "viewer/views/overview.js";
import { ranks } from "viewer/views/ranks.js";
import { scaling } from "viewer/views/scaling.js";
import { source } from "viewer/views/source.js";
import { tasks } from "viewer/views/tasks.js";
import { timeline } from "viewer/views/timeline.js";
import { visits } from "viewer/views/visits.js";

/**
 * A page with no chart.
 * @param {string} title
 * @param {(run: Run) => Screen | null} screenOf
 * @returns {View}
 */
const plain = (title, screenOf) => ({
  applies: ({ run }) => Boolean(screenOf(run)?.findings.length),
  render: ({ run }) => [screenOf(run)].flatMap((screen) => (screen ? [findingsPanel(run, title, screen), ...sheetPanels(run, screen.sheets)] : [])),
});

/** @type {{id: string, title: string, view: View}[]} */
export const PAGES = [
  { id: "tasks", title: "Tasks", view: tasks },
  { id: "timeline", title: "Timeline", view: timeline },
  { id: "charts", title: "Charts", view: chartBuilder },
  { id: "waits", title: "Waits", view: plain("Waits", ({ timeline }) => (timeline?.sites.length ? timeline.screen : null)) },
  { id: "functions", title: "Functions", view: functions },
  { id: "source", title: "Source", view: source },
  { id: "activity", title: "Activity", view: activity },
  { id: "overview", title: "Overview", view: overview },
  { id: "tree", title: "Call tree", view: callTree },
  { id: "ranks", title: "Ranks", view: ranks },
  { id: "messages", title: "Messages", view: messages },
  { id: "iterations", title: "Iterations", view: iterations },
  { id: "visits", title: "Visits", view: visits },
  { id: "memory", title: "Memory", view: memory },
  { id: "difference", title: "Difference", view: difference },
  { id: "scaling", title: "Scaling", view: scaling },
  { id: "network", title: "Network", view: network },
  { id: "metadata", title: "Metadata", view: plain("Metadata", ({ screens }) => screens.metadata) },
];
