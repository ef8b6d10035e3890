// From a row or a finding to its place on the other pages.

/** @import { Link } from "viewer/table/types.js" */
/** @import { Run } from "viewer/types.js" */
import { link } from "viewer/address.js";
import { placeIn } from "viewer/listing.js";
import { byPath, lineage } from "viewer/nodes.js";

/**
 * The ways on that this run has data for.
 * @param {Run} run
 * @param {Link | null | undefined} about
 */
export function leads({ name: run, nodes, timeline, tasks, samples }, about) {
  if (!about) return [];
  const { path, ranks, time, task, pick } = about;
  const node = byPath(nodes).get(path ?? "") ?? null;
  // An MPI call has no line of its own, but the region around it has.
  const line = about.source ?? lineage(nodes, node).map((id) => nodes[id].source).findLast(Boolean);
  const isTraced = timeline && (path === undefined ? ranks : byPath(timeline.regions).has(path));
  const find = { run, find: path ?? "", "find.call": about.function ?? null, "find.line": about.source ?? null, "find.ranks": ranks ?? null, "find.time": time ?? null };
  return [
    tasks && task !== undefined && link("Task", "tasks", { run, task, "task.find": true }),
    pick && link("Timeline", "timeline", { pick, "find.pick": true }),
    isTraced && link("Timeline", "timeline", find),
    samples && time && link("Select", "activity", { range: time }),
    line && placeIn((timeline ?? samples)?.files ?? [], line) && link("Source", timeline ? "source" : "activity", { run, line }),
    !timeline && path && node !== null && link("Call tree", "tree", { run, region: path, "call-tree.find": null }),
    !timeline && !path && ranks && link("Ranks", "ranks", { run }),
  ].filter((way) => way instanceof HTMLElement);
}
