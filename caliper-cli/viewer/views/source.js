/** @import { Session } from "viewer/trace/session.js" */
/** @import { Traffic } from "viewer/trace/traffic.js" */
/** @import { Place, SourceFile } from "viewer/trace/types.js" */
import { largest } from "viewer/chart/marks.js";
import { button, panel, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { filteredView } from "viewer/trace/session.js";
import { MEASURES, trafficBy } from "viewer/trace/traffic.js";

/** A value is highlighted from this share of its column's largest. */
const HIGH = 0.75;
/** Lines on either side of the marked one. A longer table would take seconds to lay out. */
const REACH = 1500;
const COLUMNS = MEASURES.filter(({ key }) => ["sends", "receives", "time"].includes(key));

/**
 * Where the program itself spends most time in MPI, or else its first region.
 * @param {Session} session
 * @param {number} [file]
 * @returns {Place}
 */
function busiestPlace(session, file) {
  /** @param {Place | null} place */
  const fits = (place) => place !== null && (file === undefined || place[0] === file);
  const traffic = trafficBy(session, ({ frames }) => frames.filter(({ library, place }) => !library && fits(place)).slice(0, 1).map(({ place }) => place));
  const ranked = [...traffic].sort(([, one], [, other]) => other.sends + other.receives - one.sends - one.receives || other.time - one.time);
  return ranked[0]?.[0] ?? session.trace.regions.find(({ place }) => fits(place))?.place ?? [file ?? 0, 1];
}

/**
 * Gives each missing file the text of the chosen file whose path ends most like its own.
 * @param {SourceFile[]} files
 * @param {File[]} chosen
 */
async function supply(files, chosen) {
  const byName = Map.groupBy(chosen, ({ name }) => name);
  for (const file of files.filter(({ text }) => text === null)) {
    const parts = file.path.split("/").reverse();
    /** @param {File} candidate */
    const likeness = ({ webkitRelativePath: path }) => [...path.split("/").reverse(), null].findIndex((part, at) => part !== parts[at]);
    const [best] = (byName.get(parts[0]) ?? []).toSorted((one, other) => likeness(other) - likeness(one));
    if (best) Object.assign(file, { text: await best.text(), problem: `Read from ${best.webkitRelativePath}, which may differ from what was compiled.` });
  }
}

/**
 * @param {Session} session
 * @param {SourceFile} file
 * @param {() => void} redraw
 */
function folderChoice({ trace }, file, redraw) {
  const input = html("input", { type: "file", webkitdirectory: true, hidden: true, "aria-label": "Source folder" });
  input.addEventListener("change", async () => {
    await supply(trace.files, [...(input.files ?? [])]);
    if (file.text === null) file.problem = "That folder has no file of this name.";
    redraw();
  });
  return [button("Search a folder…", () => input.click()), input];
}

/**
 * @param {[number, string][]} lines
 * @param {Map<number, Traffic>} traffic
 * @param {number} marked
 */
function listing(lines, traffic, marked) {
  const most = COLUMNS.map(({ key }) => largest([...traffic.values()].map((each) => each[key])));
  const rows = lines.map(([line, text]) => {
    const figures = COLUMNS.map(({ key, unit }, at) => {
      const value = traffic.get(line)?.[key];
      return value ? html("td", { class: value >= HIGH * most[at] && "high" }, show(value, unit)) : html("td");
    });
    return html("tr", { "aria-current": line === marked && "location" }, [...figures, html("td", { class: "number" }, String(line)), html("td", { class: "code" }, text)]);
  });
  const headings = [...COLUMNS.map(({ title }) => title), "Line", ""].map((title) => html("th", {}, title));
  const view = html("div", { class: "listing", tabindex: 0 }, html("table", {}, [html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)]));
  // It has no layout until it is on the page.
  queueMicrotask(() => (view.scrollTop = (rows.find((row) => row.ariaCurrent)?.offsetTop ?? 0) - view.clientHeight / 2));
  return view;
}

export const source = filteredView(({ files }) => files.length > 0, (session, _, redraw) => {
  const { files } = session.trace;
  const [index, marked] = (session.place ??= busiestPlace(session));
  const file = files[index];
  const traffic = trafficBy(session, ({ frames }) => frames.flatMap(({ place }) => (place?.[0] === index ? [place[1]] : [])));
  const texts = file.text?.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/);
  const numbered = texts?.map((text, at) => /** @type {[number, string]} */ ([at + 1, text]));
  const counted = [...new Set([...traffic.keys(), marked])].sort((one, other) => one - other);
  const lines = numbered?.filter(([line]) => Math.abs(line - marked) <= REACH || traffic.has(line));
  const remarks = [
    !texts && `No source for ${file.path}.`,
    file.problem,
    lines?.length !== texts?.length && `Of the lines more than ${REACH} from line ${marked}, only those with calls are listed.`,
  ].filter(Boolean);

  const offered = [...files.keys()].filter((at) => !files[at].library || at === index);
  /** @param {number} at */
  const name = (at) => files[at].path.split("/").slice(-3).join("/");
  const choice = select("File", offered, name, (picked) => { session.place = busiestPlace(session, picked); redraw(); }, index);
  return {
    body: panel("Source", "Messages sent and received at each line or below it, over all ranks.", [...(texts ? [] : folderChoice(session, file, redraw)), choice], [
      remarks.length > 0 && html("p", { class: "attention", role: "alert" }, remarks.join(" ")),
      listing(lines ?? counted.map((line) => [line, ""]), traffic, marked),
    ]),
  };
});
