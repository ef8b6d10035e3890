/** @import { Session } from "viewer/trace/session.js" */
/** @import { Place } from "viewer/trace/types.js" */
import { get } from "viewer/address.js";
import { largest } from "viewer/chart/marks.js";
import { select } from "viewer/controls.js";
import { html } from "viewer/dom.js";
import { show } from "viewer/format.js";
import { folderChoice, listing, placeIn } from "viewer/listing.js";
import { shortened } from "viewer/names.js";
import { panel } from "viewer/panels.js";
import { placeText } from "viewer/trace/model.js";
import { filteredView } from "viewer/trace/session.js";
import { MEASURES, trafficBy } from "viewer/trace/traffic.js";

/** A value is highlighted from this share of its column's largest. */
const HIGH = 0.75;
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

export const source = filteredView(({ files }) => files.length > 0, (session) => {
  const { files } = session.trace;
  const [index, marked] = placeIn(files, get("line")) ?? busiestPlace(session);
  const file = files[index];
  const traffic = trafficBy(session, ({ frames }) => frames.flatMap(({ place }) => (place?.[0] === index ? [place[1]] : [])));
  const most = COLUMNS.map(({ key }) => largest([...traffic.values()].map((each) => each[key])));
  /** @param {number} line */
  const figures = (line) => COLUMNS.map(({ key, unit }, at) => {
    const value = traffic.get(line)?.[key];
    return value ? html("td", { class: value >= HIGH * most[at] && "high" }, show(value, unit)) : html("td");
  });

  const offered = [...files.keys()].filter((at) => !files[at].library || at === index);
  const names = shortened(files.map(({ path }) => path), 250);
  const choice = select("File", offered, (at) => names[at], (at) => ({ line: placeText(session.trace, busiestPlace(session, at)) }), index);
  const body = listing(file, marked, traffic.keys(), COLUMNS.map(({ title }) => title), figures);
  return { body: panel("Source", "Messages sent and received at each line or below it, over all ranks.", [...folderChoice(files, file), choice], body) };
});
