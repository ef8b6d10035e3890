// The rankings of lines and functions, and the source with time per line.

/** @import { Selection } from "viewer/sampled/selection.js" */
/** @import { Row } from "viewer/sampled/types.js" */
/** @import { Cell } from "viewer/table/types.js" */
/** @import { Run } from "viewer/types.js" */
import { change, get, note } from "viewer/address.js";
import { largest } from "viewer/chart/marks.js";
import { button, select, tick } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted, show } from "viewer/format.js";
import { folderChoice, listing, placeIn } from "viewer/listing.js";
import { linkedTable, panel } from "viewer/panels.js";
import { lineChart, mixBar } from "viewer/sampled/charts.js";
import { KINDS, total } from "viewer/sampled/selection.js";
import { figure, sheetOf } from "viewer/table/cells.js";

/** A line gets a chart from this share of the range, as long as there are not too many. */
const HOT = 0.001;
const MOST_CHARTS = 100;

/**
 * The tables of `cali lines`, for the selected range.
 * @param {Run} run
 * @param {Selection} selection
 * @param {"Line" | "Function"} noun
 * @param {Row[]} rows
 * @param {Row[]} lines Largest first: a function leads to its hottest.
 */
export function ranking(run, selection, noun, rows, lines) {
  const { measure, samples: { files } } = selection;
  const whole = total(selection.seconds);
  const timed = rows.filter((row) => total(row[measure]) > 0);
  const hottest = new Map(lines.toReversed().map(({ place }) => [`${place.file} ${place.name}`, place.line]));
  /** @param {Row} row @returns {Cell} */
  function name({ place: { name, file, line } }) {
    if (file === null) return [name];
    return line === null ? [name, null, null, `  in ${files[file].name}`] : [`${files[file].name}:${line}`, null, null, `  in ${name}`];
  }
  const kinds = [...KINDS.keys()].filter((kind) => timed.some((row) => row[measure][kind] > 0));
  const sheet = sheetOf(`${noun}s`, timed, {
    [noun]: name,
    [measure === "own" ? "Own" : "Inclusive"]: (row) => figure(total(row[measure]), "seconds"),
    Share: (row) => figure(total(row[measure]) / whole, "share"),
    ...Object.fromEntries(kinds.map((kind) => [KINDS[kind][1], (/** @type {Row} */ row) => figure(row[measure][kind] / whole || null, "share")])),
  }, ({ place: { name, file, line } }) => (file === null ? {} : { source: `${files[file].path}:${line ?? hottest.get(`${file} ${name}`) ?? 1}` }));
  return panel(sheet.name, null, [], linkedTable(run, sheet));
}

/** @param {Selection} selection */
function describeChosen(selection) {
  if (selection.chosen.size === 0) return "Tick lines to add their shares.";
  const [times, whole] = [selection.together(), total(selection.seconds)];
  /** @param {number} seconds */
  const share = (seconds) => show(seconds / whole || 0, "share");
  /** @param {"own" | "inclusive"} measure */
  function phrase(measure) {
    const parts = KINDS.flatMap(([, name], kind) => (times[measure][kind] > 0 ? [`${name} ${share(times[measure][kind])}`] : []));
    return `${share(total(times[measure]))} ${measure}${parts.length > 0 ? ` (${parts.join(", ")})` : ""}`;
  }
  return `${counted(selection.chosen.size, "line")}: ${phrase("own")}; ${phrase("inclusive")}.`;
}

/**
 * @param {Selection} selection
 * @param {Row[]} lines Largest first.
 */
export function sourcePanel(selection, lines) {
  const { measure, chosen, samples: { files } } = selection;
  /** @param {number} [file] */
  function hottest(file) {
    const { place } = lines.find(({ place }) => place.line !== null && (file ?? place.file) === place.file) ?? {};
    return [place?.file ?? file ?? 0, place?.line ?? 1];
  }
  const [file, marked] = placeIn(files, get("line")) ?? hottest();
  const here = lines.filter(({ place }) => place.file === file && place.line !== null);
  const byLine = new Map(here.map((row) => [Number(row.place.line), row]));
  const [whole, widest] = [total(selection.seconds), largest(here.map((row) => total(row[measure])))];
  const charted = new Set(here.slice(0, MOST_CHARTS).filter((row) => total(row[measure]) >= HOT * whole));
  const sum = html("output", { class: "chosen" }, describeChosen(selection));

  /** @param {number} line */
  function figures(line) {
    const row = byLine.get(line);
    if (!row) return [html("td", { colspan: 5 })];
    const box = tick(`Add line ${line}`, chosen.has(row.id), (isChosen) => {
      if (isChosen) chosen.add(row.id);
      else chosen.delete(row.id);
      note({ ticked: [...chosen] });
      sum.textContent = describeChosen(selection);
    });
    const shares = [row.own, row.inclusive].map((mix) => total(mix) > 0 && show(total(mix) / whole, "share"));
    return [box, ...shares, mixBar(row[measure], whole, widest), charted.has(row) && lineChart(selection, row.id)].map((cell) => html("td", {}, cell));
  }
  const controls = [
    ...folderChoice(files, files[file]),
    button("Untick all", () => change({ ticked: null })),
    select("File", [...files.keys()], (at) => files[at].name, (at) => ({ line: `${files[at].path}:${hottest(at)[1]}` }), file),
  ];
  return panel("Source", sum, controls, listing(files[file], marked, byLine.keys(), ["", "Own", "Inclusive", "Activity", "Over time"], figures));
}
