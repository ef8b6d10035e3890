// Run by tests/tests/tasks.rs, in the folder where it wrote the reports and the output of cali tasks.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, openTab, withReport } from "./chromium.js";

const browser = await launch();
after(() => browser.close());

const analysis = (name) => JSON.parse(readFileSync(`${name}.json`, "utf8"));
const plot = (page, view, name) => page.getByRole("group", { name: `${view} of ${name}`, exact: true });
const part = (within, name) => within.getByRole("group", { name, exact: true });
const texts = (within) => within.locator("text").allTextContents();
const tooltip = async (page) => (await page.getByRole("tooltip").innerText()).replace(/\s+/g, " ");
const onTasks = (file, use) =>
  withReport(browser, file, async (page) => {
    await openTab(page, "Tasks");
    assert.doesNotMatch(await page.locator("main").evaluate((main) => new XMLSerializer().serializeToString(main)), /NaN|Infinity|undefined/);
    await use(page);
  });

/** Shares of the plot's width and height, as a position for the mouse. */
async function at(within, x, y) {
  const { width, height } = await within.locator(".surface").boundingBox();
  return { position: { x: x * width, y: y * height } };
}
const point = async (within, x, y) => within.locator(".surface").hover(await at(within, x, y));
const click = async (within, x, y) => within.locator(".surface").click(await at(within, x, y));
const pixel = (within, x, y) =>
  within.locator("canvas").evaluate((canvas, [x, y]) => {
    // Chromium warns if the page's own canvas is read twice.
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
    return [...pen.getImageData(0, 0, 1, 1).data];
  }, [x, y]);

/** Where the middle of a task of the analysis lies, as a share of the makespan. */
const middle = (run, task) => (task.start + task.time / 2 - run.critical_path[0].start) / run.makespan;

test("the space-time view has the idle shares, the bounds and the outlier", () =>
  onTasks("chain.html", async (page) => {
    const [run, view] = [analysis("chain"), plot(page, "Space-time", "chain")];
    const rows = run.workers.flatMap(({ thread, idle_share: idle }) => [`Thread ${thread}`, `${(100 * idle).toFixed(1)}% idle`]);
    assert.deepEqual(await texts(part(view, "Workers")), rows);
    const [left, width] = await view.locator(".surface").evaluate(({ x, width }) => [x.baseVal.value, width.baseVal.value]);
    for (const [name, time] of [["Area bound", run.area_bound], ["Critical path", run.critical_path_bound], ["Makespan", run.makespan]]) {
      const x = Number(await part(view, name).locator("line").getAttribute("x1"));
      assert.ok(Math.abs((x - left) / width - time / run.makespan) < 1e-6, name);
    }
    const slow = middle(run, run.outliers[0]);
    const row = run.workers.findIndex(({ thread }) => thread === run.outliers[0].thread);
    await point(view, slow, (row + 0.3) / 2);
    assert.match(await tooltip(page), new RegExp(`^step task ${run.outliers[0].task}, outlier, on the critical path .* Priority 7`));
    assert.equal((await pixel(view, slow, (row + 0.3) / 2))[3], 255);
    assert.equal((await pixel(view, slow, (1 - row + 0.3) / 2))[3], 0);
    const first = middle(run, run.critical_path[0]);
    assert.equal((await pixel(view, first, 0.15))[3], 64);
    await page.getByLabel("Highlight").selectOption("Highlight the critical path");
    assert.equal((await pixel(view, first, 0.15))[3], 255);
  }));

test("a click traces the last dependencies backwards", () =>
  onTasks("chain.html", async (page) => {
    const [run, view] = [analysis("chain"), plot(page, "Space-time", "chain")];
    const chain = () => page.getByRole("table", { name: /waited last/ }).locator("tbody td:nth-child(2)").allTextContents();
    const last = middle(run, run.critical_path.at(-1));
    const before = await pixel(view, last, 0.75);
    await click(view, last, 0.7);
    assert.deepEqual(await chain(), ["9", "8", "7", "6", "5", "4", "3", "2", "1", "0"]);
    assert.notDeepEqual(await pixel(view, last, 0.75), before);
    await page.getByLabel("Steps back").selectOption("3 steps back");
    assert.deepEqual(await chain(), ["9", "8", "7", "6"]);
    await click(view, last, 0.2);
    assert.deepEqual(await chain(), []);
  }));

test("counts and iterations follow the tasks", () =>
  onTasks("chain.html", async (page) => {
    const run = analysis("chain");
    const [counts, iterations] = ["Counts", "Iterations"].map((view) => plot(page, view, "chain"));
    const fifth = middle(run, run.critical_path[4]);
    await point(counts, fifth, 0.5);
    assert.match(await tooltip(page), /A worker has no task to take Submitted 6 Ready 0$/);
    assert.ok((await texts(counts)).includes("max 10"));
    assert.equal((await pixel(counts, fifth, 0.93))[3], 255);
    assert.deepEqual(await texts(part(iterations, "Tags")), ["0", "10", "20", "30", "40"]);
    await point(iterations, fifth, 0.5);
    assert.match(await tooltip(page), /task 4.* Iteration 20$/);
  }));

test("two runs share one time scale, also when zoomed", () =>
  onTasks("both.html", async (page) => {
    const names = ["depend", "taskwait"];
    const views = names.map((name) => plot(page, "Space-time", name));
    const left = Number(await views[0].locator(".surface").getAttribute("x"));
    const ends = await Promise.all(views.map(async (view) => (await part(view, "Makespan").locator("line").getAttribute("x1")) - left));
    const [one, other] = names.map((name) => analysis(name).makespan);
    assert.ok(Math.abs(ends[0] / ends[1] / (one / other) - 1) < 1e-6);

    const whole = await texts(part(views[0], "Time"));
    await point(views[0], 0.4, 0.5);
    await page.mouse.down();
    await point(views[0], 0.5, 0.5);
    await page.mouse.up();
    const zoomed = await texts(part(views[0], "Time"));
    assert.notDeepEqual(zoomed, whole);
    for (const view of [views[1], plot(page, "Counts", "depend"), plot(page, "Iterations", "taskwait")]) {
      assert.deepEqual(await texts(part(view, "Time")), zoomed);
    }
    await page.getByRole("button", { name: "Reset zoom" }).click();
    assert.deepEqual(await texts(part(views[1], "Time")), whole);
    await page.getByLabel("Compare with").selectOption("This run alone");
    assert.equal(await page.getByRole("group", { name: /^Space-time of/ }).count(), 1);
  }));

test("names of types stay text", () =>
  onTasks("odd.html", async (page) => {
    assert.match(await page.getByRole("region", { name: "Types" }).innerText(), /<img src=x onerror/);
    assert.equal(await page.evaluate("window.ran"), undefined);
  }));
