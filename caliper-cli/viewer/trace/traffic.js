// Adds up the calls that the filters keep, by any grouping of their sites.

/** @import { Unit } from "viewer/types.js" */
/** @import { Session } from "viewer/trace/session.js" */
/** @import { Timeline } from "viewer/trace/types.js" */

/** @typedef {Record<"sends" | "sent" | "receives" | "received" | "calls" | "time" | "waiting", number>} Traffic Times are seconds. */

/** @type {{key: keyof Traffic, title: string, unit: Unit}[]} */
export const MEASURES = [
  { key: "sends", title: "Sends", unit: "count" },
  { key: "sent", title: "Bytes sent", unit: "bytes" },
  { key: "receives", title: "Receives", unit: "count" },
  { key: "received", title: "Bytes received", unit: "bytes" },
  { key: "calls", title: "MPI calls", unit: "count" },
  { key: "time", title: "Time in MPI", unit: "seconds" },
  { key: "waiting", title: "Waiting", unit: "seconds" },
];

/** @returns {Traffic} */
const none = () => ({ sends: 0, sent: 0, receives: 0, received: 0, calls: 0, time: 0, waiting: 0 });

/**
 * @template Group
 * @param {Session} session
 * @param {(site: Timeline["sites"][number]) => Group[]} groupsOf A site counts once in each of its groups.
 */
export function trafficBy({ trace: { states, waits, sites }, filters: { current } }, groupsOf) {
  const [from, to] = current.time;
  const ofSite = sites.map(none);
  for (let state = 0; state < states.rows; state += 1) {
    if (states.site[state] < 0 || !current.states[state]) continue;
    const sum = ofSite[states.site[state]];
    const start = Math.max(states.start[state], from);
    const waited = states.wait[state] < 0 ? 0 : waits.length[states.wait[state]];
    sum.sends += current.traffic.sends[state];
    sum.sent += current.traffic.sent[state];
    sum.receives += current.traffic.receives[state];
    sum.received += current.traffic.received[state];
    sum.calls += 1;
    sum.time += (Math.min(states.end[state], to) - start) / 1e9;
    sum.waiting += Math.max(Math.min(states.start[state] + waited, to) - start, 0) / 1e9;
  }
  /** @type {Map<Group, Traffic>} */
  const totals = new Map();
  sites.forEach((site, at) => {
    for (const group of new Set(ofSite[at].calls > 0 ? groupsOf(site) : [])) {
      const total = totals.get(group) ?? none();
      for (const { key } of MEASURES) total[key] += ofSite[at][key];
      totals.set(group, total);
    }
  });
  return totals;
}
