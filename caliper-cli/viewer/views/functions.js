/** @import { Session } from "viewer/trace/session.js" */
/** @import { Traffic } from "viewer/trace/traffic.js" */
/** @import { Frame, Timeline } from "viewer/trace/types.js" */
import { button, panel, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { showPlace } from "viewer/trace/model.js";
import { filteredView, remembered } from "viewer/trace/session.js";
import { MEASURES, trafficBy } from "viewer/trace/traffic.js";

const UNKNOWN = "(unknown)";

/**
 * A closure counts for the function that ran it.
 * @param {Timeline["sites"][number]} site
 */
const ownFrames = ({ frames }) => frames.filter(({ library, name }) => !library && name && !/^\{closure|\{closure(#\d+)?\}+$/.test(name));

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

const settingsOf = remembered((/** @type {Session} */ { trace }) => ({
  grouping: GROUPINGS[trace.sites.some((site) => ownFrames(site).length > 0) ? 0 : 2],
  /** @type {keyof Traffic | "name"} */
  order: "time",
  descends: true,
}));

export const functions = filteredView(({ sites }) => sites.length > 0, (session, _, redraw) => {
  const settings = settingsOf(session);
  const { grouping, order, descends } = settings;
  const rows = [...trafficBy(session, grouping.of)];
  rows.sort(([name, one], [otherName, other]) => (order === "name" ? name.localeCompare(otherName) : one[order] - other[order]) * (descends ? -1 : 1));
  /** @type {Map<string, Frame>} */
  const frames = new Map(session.trace.sites.flatMap(ownFrames).reverse().map((frame) => [keyOf(frame), frame]));

  /** @param {keyof Traffic | "name"} key @param {string} title */
  function heading(key, title) {
    const sort = button(title, () => {
      Object.assign(settings, { order: key, descends: key === order ? !descends : key !== "name" });
      redraw();
    });
    return html("th", { "aria-sort": key === order && (descends ? "descending" : "ascending") }, sort);
  }
  /** @param {[string, Traffic]} entry */
  function row([group, traffic]) {
    const [[name], place] = [group.split("\n"), frames.get(group)?.place];
    const link = place ? [button(name, () => session.openSource(place)), html("small", {}, showPlace(session.trace, place))] : name;
    return html("tr", {}, [html("td", { class: "function", title: name }, link), ...MEASURES.map(({ key, unit }) => html("td", {}, show(traffic[key], unit)))]);
  }
  const table = html("table", {}, [
    html("thead", {}, html("tr", {}, [heading("name", "Function"), ...MEASURES.map(({ key, title }) => heading(key, title))])),
    html("tbody", {}, rows.map(row)),
  ]);
  const choice = select("Functions to list", GROUPINGS, ({ name }) => name, (picked) => { settings.grouping = picked; redraw(); }, grouping);
  return { body: panel("Functions", `${grouping.caption} Sums over all ranks.`, [choice], table) };
});
