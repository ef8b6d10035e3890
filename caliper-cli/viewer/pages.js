// The registry of views. A page gets a tab if one of its views applies.

/** @import { View } from "viewer/types.js" */
import { activity } from "viewer/views/activity.js";
import { callTree } from "viewer/views/call-tree.js";
import { chartBuilder } from "viewer/views/chart-builder.js";
import { difference } from "viewer/views/difference.js";
import { flameGraph } from "viewer/views/flame-graph.js";
import { functions } from "viewer/views/functions.js";
import { heatMap } from "viewer/views/heat-map.js";
import { iterations } from "viewer/views/iterations.js";
import { messages } from "viewer/views/messages.js";
import { metadata } from "viewer/views/metadata.js";
import { network } from "viewer/views/network.js";
import { rankTime } from "viewer/views/rank-time.js";
import { scaling } from "viewer/views/scaling.js";
import { source } from "viewer/views/source.js";
import { summary } from "viewer/views/summary.js";
import { tasks } from "viewer/views/tasks.js";
import { timeline } from "viewer/views/timeline.js";
import { waits } from "viewer/views/waits.js";

/** @type {{id: string, title: string, views: View[]}[]} */
export const PAGES = [
  { id: "tasks", title: "Tasks", views: [tasks] },
  { id: "timeline", title: "Timeline", views: [timeline] },
  { id: "charts", title: "Charts", views: [chartBuilder] },
  { id: "waits", title: "Waits", views: [waits] },
  { id: "functions", title: "Functions", views: [functions] },
  { id: "source", title: "Source", views: [source] },
  { id: "activity", title: "Activity", views: [activity] },
  { id: "overview", title: "Overview", views: [summary, flameGraph] },
  { id: "tree", title: "Call tree", views: [callTree] },
  { id: "ranks", title: "Ranks", views: [heatMap, rankTime] },
  { id: "messages", title: "Messages", views: [messages] },
  { id: "iterations", title: "Iterations", views: [iterations] },
  { id: "difference", title: "Difference", views: [difference] },
  { id: "scaling", title: "Scaling", views: [scaling] },
  { id: "network", title: "Network", views: [network] },
  { id: "metadata", title: "Metadata", views: [metadata] },
];
