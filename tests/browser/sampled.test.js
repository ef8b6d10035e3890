// Run by tests/tests/cali_sampled.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable, assertShows, cali } from "./checks.js";
import { panel } from "./reader.js";

const check = inBrowsers();
const OF_ACTIVITY = { within: `:is(${panel("Shares")}, ${panel("Phases")})` };

const ranked = async (reader, name) => (await reader.rows(panel(name))).map(([place, , share]) => `${place.split(" in ")[0]} ${share}`);

/** Where a shape begins and ends, in tenths of the width of `frame`. */
async function tenths(reader, shape, frame) {
  const [part, whole] = await Promise.all([shape, frame].map((selector) => reader.all(selector, ([each]) => each.getBoundingClientRect().toJSON())));
  return [part.left, part.right].map((x) => Math.abs(Math.round((10 * (x - whole.left)) / whole.width)));
}

/** The page adds up the lines of any range itself, and must get the figures of the command. */
async function assertRanksLike(reader, flags) {
  for (const [name, by] of [["Lines", "line"], ["Functions", "function"]]) {
    const printed = JSON.parse(cali(`lines a.json -n 0 --format json --by ${by} ${flags}`.trim())).filter(({ value }) => value > 0);
    const shown = await reader.all(`${panel(name)} tbody tr`, (rows) => rows.map((row) => [1, 2].map((at) => Number(row.cells[at].title).toFixed(5))));
    assert.deepEqual(shown, printed.map(({ value, share }) => [value.toFixed(5), share.toFixed(5)]), name);
  }
}

check("the page shows what the commands print, for the run and for a phase", "report.html", async (reader) => {
  await assertShows(reader, "activity a.json", OF_ACTIVITY);
  await assertRanksLike(reader, "");
  await reader.press("Select", panel("Phases"), "step");
  await assertShows(reader, "activity a.json --from 8s", OF_ACTIVITY);
  await assertRanksLike(reader, "--from 8s");
});

check("a few rounds of samples give no bound on what threads save", "few.html", async (reader) => {
  assert.match(await reader.text(".findings"), /cannot be told from 8 rounds/);
  assert.doesNotMatch(await reader.text("main"), /≤|at most/);
});

check("the chart shows the phases, and a dragged range recomputes the rest", "report.html", async (reader) => {
  assert.deepEqual(await tenths(reader, ".chart .io", ".surface"), [0, 1]);
  assert.deepEqual(await tenths(reader, ".chart .parallel", ".surface"), [8, 10]);
  assert.equal(new Set(await reader.all(".chart path", (all) => all.map((path) => getComputedStyle(path).fill))).size, 5);

  await reader.drag([0.75, 0.2], [1.01, 0.3]);
  assert.deepEqual(await reader.rows(panel("Shares")), [["7.50 s", "10.0 s", "20.0%", "36.0%", "24.0%", "0.0%", "20.0%"]]);
  assert.deepEqual((await ranked(reader, "Functions")).slice(0, 2), ["step 36.0%", "MPI_Allreduce 24.0%"]);
  await reader.choose({ "Time to rank by": "Rank by inclusive time" });
  assert.equal((await ranked(reader, "Lines"))[0], "main.rs:4 60.0%");
  await assertRanksLike(reader, "--from 7.5s --metric inclusive");
  await reader.press("Add line 8");
  await assertKept(reader);
  await reader.click([0.5, 0.5]);
  assert.equal(await reader.chosen("Range"), "Whole run");
});

check("the source has time per line, and adds up the ticked ones", "report.html", async (reader) => {
  const marked = ".listing [aria-current]";
  assert.match(await reader.text(marked), /70.0% 70.0% 7 fn prepare/);
  assert.deepEqual(await tenths(reader, `${marked} .course .serial`, `${marked} .course`), [1, 8]);
  await reader.press("Source", panel("Functions"), "step");
  assert.match(await reader.text(marked), /fn step/);
  assert.equal(await reader.count(`${marked} .mix[title="Parallel 9.0%"]`), 1);

  for (const line of [2, 4, 8]) await reader.press(`Add line ${line}`);
  assert.equal(await reader.text(".chosen"), "3 lines: 15.0% own (Parallel 9.0%, MPI 6.0%); 25.0% inclusive (Parallel 9.0%, MPI 6.0%, I/O 10.0%).");
  assert.equal(await reader.count("img, main script, [role=alert]"), 0);
  assert.match(await reader.text(".excerpted"), /only the lines around.*--whole-source/);
  assert.equal(await reader.count(".listing tbody tr"), 10);
});

check("a rebuilt program casts doubt on the source", "rebuilt.html", async (reader) => {
  assert.match(await reader.text("[role=note]"), /solver was rebuilt after the run/);
  assert.match(await reader.text("[role=alert]"), /lines may have moved/);
});

check("two runs are compared, and no page speaks of visits", "both.html", async (reader) => {
  assert.match(await reader.text("[role=alert]"), /--no-source/);
  await assertReadable(reader, async (title) => assert.doesNotMatch(await reader.text("main"), /visit/i, title));
  await reader.tab("Difference");
  await assertShows(reader, "diff a.json b.json -n 0");
});
