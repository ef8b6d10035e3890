// The rankings of lines and functions, and the source with time per line.

/** @import { Selection } from "viewer/sampled/selection.js" */
/** @import { Row } from "viewer/sampled/types.js" */
import { largest } from "viewer/chart/marks.js";
import { button, checkbox, panel, select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { counted, show } from "viewer/format.js";
import { folderChoice, listing } from "viewer/listing.js";
import { lineChart, mixBar } from "viewer/sampled/charts.js";
import { KINDS, total } from "viewer/sampled/selection.js";

/** A line gets a chart from this share of the range, as long as there are not too many. */
const HOT = 0.001;
const MOST_CHARTS = 100;
const MOST_RANKED = 200;

/**
 * @param {Selection} selection
 * @param {"Line" | "Function"} noun
 * @param {Row[]} rows
 * @param {(row: Row) => void} open
 */
export function ranking(selection, noun, rows, open) {
  const { measure, samples } = selection;
  const whole = total(selection.seconds);
  const timed = rows.filter((row) => total(row[measure]) > 0);
  /** @param {Row} row */
  function label(row) {
    const { name, file, line } = row.place;
    if (file === null) return [name];
    const where = samples.files[file].name;
    const [first, second] = line === null ? [name, where] : [`${where}:${line}`, name];
    return [button(first, () => open(row)), html("small", {}, second)];
  }
  const body = timed.slice(0, MOST_RANKED).map((row) =>
    html("tr", {}, [
      html("td", { class: "function", title: row.place.name }, label(row)),
      html("td", {}, show(total(row[measure]), "seconds")),
      html("td", {}, show(total(row[measure]) / whole, "share")),
      html("td", {}, mixBar(row[measure], whole, total(timed[0][measure]))),
    ]),
  );
  const headings = [noun, measure === "own" ? "Own" : "Inclusive", "Share", "Activity"].map((title) => html("th", {}, title));
  const table = html("table", {}, [html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body)]);
  const caption = timed.length > MOST_RANKED && `The largest ${MOST_RANKED} of ${timed.length}.`;
  return panel(`${noun}s`, caption, [], html("div", { class: "ranked", tabindex: 0 }, table));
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
 * @param {() => void} redraw
 */
export function sourcePanel(selection, lines, redraw) {
  const { measure, chosen, samples: { files } } = selection;
  /** @param {number} [file] */
  function hottest(file) {
    const { place } = lines.find(({ place }) => place.line !== null && (file ?? place.file) === place.file) ?? {};
    return { file: place?.file ?? file ?? 0, line: place?.line ?? 1 };
  }
  const { file, line: marked } = selection.marked ?? hottest();
  const here = lines.filter(({ place }) => place.file === file && place.line !== null);
  const byLine = new Map(here.map((row) => [Number(row.place.line), row]));
  const [whole, widest] = [total(selection.seconds), largest(here.map((row) => total(row[measure])))];
  const charted = new Set(here.slice(0, MOST_CHARTS).filter((row) => total(row[measure]) >= HOT * whole));
  const sum = html("output", { class: "chosen" }, describeChosen(selection));

  /** @param {number} line */
  function figures(line) {
    const row = byLine.get(line);
    if (!row) return [html("td", { colspan: 5 })];
    const tick = checkbox("", chosen.has(row.id), (isChosen) => {
      if (isChosen) chosen.add(row.id);
      else chosen.delete(row.id);
      sum.textContent = describeChosen(selection);
    });
    tick.ariaLabel = `Add line ${line}`;
    const shares = [row.own, row.inclusive].map((mix) => total(mix) > 0 && show(total(mix) / whole, "share"));
    return [tick, ...shares, mixBar(row[measure], whole, widest), charted.has(row) && lineChart(selection, row.id)].map((cell) => html("td", {}, cell));
  }
  const controls = [
    ...folderChoice(files, files[file], redraw),
    button("Untick all", () => { chosen.clear(); redraw(); }),
    select("File", [...files.keys()], (at) => files[at].name, (at) => { selection.marked = hottest(at); redraw(); }, file),
  ];
  return panel("Source", sum, controls, listing(files[file], marked, byLine.keys(), ["", "Own", "Inclusive", "Activity", "Over time"], figures));
}
