// Run by tests/tests/tasks.rs, in the folder where it wrote the reports and the output of cali tasks.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable, assertShows } from "./checks.js";
import { details } from "./plots.js";
import { labelled, panel } from "./reader.js";

const check = inBrowsers();

const analysis = (name) => JSON.parse(readFileSync(`${name}.json`, "utf8"));
const plot = (view, name) => labelled(`${view} of ${name}`);
const labels = (reader, within, name) => reader.texts(`${within} ${labelled(name)} text`);
const attribute = (reader, selector, name) => reader.all(selector, ([each], name) => Number(each.getAttribute(name)), name);
const chain = (reader) => reader.rows(labelled("Last dependencies"));
const pixel = (reader, within, place) =>
  reader.all(`${within} canvas`, ([canvas], [x, y]) => {
    // Chromium warns if the page's own canvas is read twice.
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
    return [...pen.getImageData(0, 0, 1, 1).data];
  }, place);

/** Where the middle of a task of the analysis lies, as a share of the makespan. */
const middle = (run, task, start = run.critical_path[0].start) => (task.start + task.time / 2 - start) / run.makespan;

check("the page shows what the command prints", "chain.html", async (reader) => {
  await assertShows(reader, "tasks chain -n 0");
  await assertReadable(reader);
});

check("the space-time view has the idle shares, the bounds and the outlier", "chain.html", async (reader) => {
  const [run, view] = [analysis("chain"), plot("Space-time", "chain")];
  const rows = run.workers.flatMap(({ thread, idle_share: idle }) => [`Thread ${thread}`, `${(100 * idle).toFixed(1)}% idle`]);
  assert.deepEqual(await labels(reader, view, "Workers"), rows);
  const [left, width] = await Promise.all(["x", "width"].map((name) => attribute(reader, `${view} .surface`, name)));
  for (const [name, time] of [["Area bound", run.area_bound], ["Critical path", run.critical_path_bound], ["Makespan", run.makespan]]) {
    const x = await attribute(reader, `${view} ${labelled(name)} line`, "x1");
    assert.ok(Math.abs((x - left) / width - time / run.makespan) < 1e-6, name);
  }
  const slow = middle(run, run.outliers[0]);
  const row = run.workers.findIndex(({ thread }) => thread === run.outliers[0].thread);
  const told = await reader.tooltip(`${view} .surface`, 0, [slow, (row + 0.3) / 2]);
  assert.match(told, new RegExp(`^step task ${run.outliers[0].task}, outlier, on the critical path .* Priority 7`));
  assert.equal((await pixel(reader, view, [slow, (row + 0.3) / 2]))[3], 255);
  assert.equal((await pixel(reader, view, [slow, (1 - row + 0.3) / 2]))[3], 0);
  const first = middle(run, run.critical_path[0]);
  assert.ok(Math.abs((await pixel(reader, view, [first, 0.15]))[3] - 64) <= 1);
  await reader.choose({ Highlight: "Highlight the critical path" });
  assert.equal((await pixel(reader, view, [first, 0.15]))[3], 255);
});

check("a click traces the last dependencies backwards, and the address keeps them", "chain.html", async (reader) => {
  const [run, view] = [analysis("chain"), plot("Space-time", "chain")];
  const tasks = async () => (await chain(reader)).map(([name]) => name.split(" ").at(-1)).join("");
  const last = middle(run, run.critical_path.at(-1));
  const before = await pixel(reader, view, [last, 0.75]);
  await reader.click([last, 0.7]);
  assert.equal(await tasks(), "9876543210");
  assert.notDeepEqual(await pixel(reader, view, [last, 0.75]), before);
  await reader.choose({ "Steps back": "3 steps back" });
  assert.equal(await tasks(), "9876");
  await reader.drag([0.5, 0.5], [1.01, 0.5]);
  await assertKept(reader);
  await reader.click([0.99, 0.2]);
  assert.equal(await tasks(), "");
});

check("a thin outlier can be clicked, has the command's start, and leads on", "thin.html", async (reader) => {
  const run = analysis("thin");
  const outlier = run.outliers.find(({ type }) => type === "tiny");
  const width = await attribute(reader, ".surface", "width");
  await reader.click([middle(run, outlier, 0.5) + 1 / width, 0.4]);
  const [[name, , , , , start]] = await chain(reader);
  assert.deepEqual([name, parseFloat(start).toFixed(4)], [`tiny task ${outlier.task}`, outlier.start.toFixed(4)]);
  assert.ok(parseFloat((await labels(reader, plot("Space-time", "thin"), "Time"))[0]) >= 0.5);

  await reader.click([0.01, 0.4]);
  await reader.press("Task", panel("Outliers"), `task ${outlier.task}`);
  assert.match(await reader.tooltip(".surface", 0, [0.5, 0.4]), new RegExp(`^tiny task ${outlier.task}, outlier`));
  await reader.press("Timeline", panel("Outliers"), `task ${outlier.task}`);
  assert.match(await details(reader), /^tiny on rank 0.* Duration 20\d µs/);
});

check("each of 48 workers has its figures in a table", "crowd.html", async (reader) => {
  assert.equal(await reader.text(`${panel("Workers")} [role=status]`), "16 of 48 rows");
  await reader.key("Enter", "Show all", panel("Workers"));
  assert.equal((await reader.rows(panel("Workers"))).length, 48);
  await reader.key("Enter", "Table: Tasks in view");
  await reader.key("Enter", "Task", `${labelled("Tasks in view")} tbody`);
  assert.match((await chain(reader))[0][0], /^meet task/);
});

check("counts and iterations follow the tasks", "chain.html", async (reader) => {
  const run = analysis("chain");
  const [counts, iterations] = ["Counts", "Iterations"].map((view) => plot(view, "chain"));
  const fifth = middle(run, run.critical_path[4]);
  assert.match(await reader.tooltip(`${counts} .surface`, 0, [fifth, 0.5]), /A worker has no task to take Submitted 6 Ready 0$/);
  assert.ok((await reader.texts(`${counts} text`)).includes("max 10"));
  assert.equal((await pixel(reader, counts, [fifth, 0.93]))[3], 255);
  assert.deepEqual(await labels(reader, iterations, "Tags"), ["0", "10", "20", "30", "40"]);
  assert.match(await reader.tooltip(`${iterations} .surface`, 0, [fifth, 0.5]), /task 4.* Iteration 20$/);
});

check("two runs share one time scale, also when zoomed", "both.html", async (reader) => {
  const names = ["depend", "taskwait"];
  const views = names.map((name) => plot("Space-time", name));
  const left = await attribute(reader, `${views[0]} .surface`, "x");
  const ends = await Promise.all(views.map(async (view) => (await attribute(reader, `${view} ${labelled("Makespan")} line`, "x1")) - left));
  const [one, other] = names.map((name) => analysis(name).makespan);
  assert.ok(Math.abs(ends[0] / ends[1] / (one / other) - 1) < 1e-6);

  const rulers = () => Promise.all(views.map((view) => labels(reader, view, "Time")));
  const whole = await rulers();
  await reader.drag([0.4, 0.5], [0.5, 0.5]);
  const zoomed = await rulers();
  for (const at of [0, 1]) assert.notDeepEqual(zoomed[at], whole[at]);
  assert.deepEqual([await labels(reader, plot("Counts", "depend"), "Time"), await labels(reader, plot("Iterations", "taskwait"), "Time")], zoomed);
  await reader.press("Reset zoom");
  assert.deepEqual(await rulers(), whole);
  await reader.choose({ "Compare with": "This run alone" });
  assert.equal(await reader.count(`[aria-label^="Space-time of"]`), 1);
});

check("names of types stay text, and no column of theirs is cut off", "odd.html", async (reader) => {
  assert.match(await reader.text(panel("Types")), /<img src=x/);
  await assertReadable(reader);
  assert.equal(await reader.page.evaluate("window.ran"), undefined);
});
