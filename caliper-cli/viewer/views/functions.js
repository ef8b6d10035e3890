/** @import { Traffic } from "viewer/trace/traffic.js" */
/** @import { Frame, Place, Timeline } from "viewer/trace/types.js" */
import { menu } from "viewer/controls.js";
import { linkedTable, panel } from "viewer/panels.js";
import { figure, sheetOf } from "viewer/table/cells.js";
import { placeText, showPlace } from "viewer/trace/model.js";
import { filteredView } from "viewer/trace/session.js";
import { MEASURES, trafficBy } from "viewer/trace/traffic.js";

const UNKNOWN = "(unknown)";

/** It counts for the function that ran it. @param {Frame} frame */
const isClosure = ({ name }) => /^\{closure|\{closure(#\d+)?\}+$/.test(name);

/** @param {Timeline["sites"][number]} site */
const ownFrames = ({ frames }) => frames.filter((frame) => !frame.library && frame.name && !isClosure(frame));

/**
 * An inlined function has type arguments, which do not set it apart, and no module, so its file must.
 * @param {Frame} frame
 */
const keyOf = ({ name, place }) => `${name.replace(/^(\w+)<.*>$/, "$1")}\n${place?.[0]}`;

/** @type {{name: string, caption: string, of: (site: Timeline["sites"][number]) => string[]}[]} */
const GROUPINGS = [
  { name: "Callers", caption: "The program's functions, with the MPI calls that they make themselves.", of: (site) => [ownFrames(site).map(keyOf)[0] ?? UNKNOWN] },
  { name: "Callers, inclusive", caption: "The program's functions, with the MPI calls of their callees.", of: (site) => ownFrames(site).map(keyOf) },
  { name: "MPI functions", caption: "A non-blocking receive counts for the call that completes it.", of: ({ name }) => [name] },
];

export const functions = filteredView(({ sites }) => sites.length > 0, (session, { run }) => {
  const { trace } = session;
  const usual = GROUPINGS[trace.sites.some((site) => ownFrames(site).length > 0) ? 0 : 2];
  const [grouping, groupingMenu] = menu("Functions to list", "group", GROUPINGS, ({ name }) => name, usual);
  /** @param {(site: Timeline["sites"][number]) => string[]} groupsOf */
  const byTime = (groupsOf) => [...trafficBy(session, groupsOf)].sort(([, one], [, other]) => other.time - one.time);

  // Each group leads to its line with most time, which may lie in a closure.
  const lines = byTime((site) => grouping.of(site).flatMap((group) => {
    const own = site.frames.filter(({ library }) => !library);
    const inner = own.slice(0, Math.max(own.map(keyOf).indexOf(group), 0));
    const place = own[inner.findLastIndex((frame) => !isClosure(frame)) + 1]?.place;
    return place ? JSON.stringify([group, place]) : [];
  }));
  /** @type {Map<string, Place>} */
  const places = new Map(lines.reverse().map(([line]) => JSON.parse(line)));

  const rows = byTime(grouping.of).map(([group, traffic]) => ({ name: group.split("\n")[0], place: places.get(group), traffic }));
  const sheet = sheetOf("Functions", rows, {
    Function: ({ name, place }) => [name, null, null, place && `  at ${showPlace(trace, place)}`],
    ...Object.fromEntries(MEASURES.map(({ key, title, unit }) => [title, (/** @type {{traffic: Traffic}} */ { traffic }) => figure(traffic[key], unit)])),
  }, ({ place }) => place && { source: placeText(trace, place) });
  return { body: panel("Functions", `${grouping.caption} Sums over all ranks.`, [groupingMenu], linkedTable(run, sheet)) };
});
