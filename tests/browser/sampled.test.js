// Run by tests/tests/cali_sampled.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openTab, withReport } from "./chromium.js";

const browser = await launch();
after(() => browser.close());

const shares = (page) => page.locator(".tile b").allTextContents();
const panel = (page, name) => page.getByRole("region", { name, exact: true });
const ranked = (page, name) => panel(page, name).locator("tbody tr").evaluateAll((rows) => rows.map((row) => `${row.cells[0].firstChild.textContent} ${row.cells[2].textContent}`));

/** Where a shape begins and ends, in tenths of the width of `frame`. */
async function tenths(shape, frame) {
  const [part, whole] = [await shape.boundingBox(), await frame.boundingBox()];
  return [part.x, part.x + part.width].map((x) => Math.abs(Math.round((10 * (x - whole.x)) / whole.width)));
}

test("the chart shows the phases, and a dragged range recomputes the rest", () =>
  withReport(browser, "report.html", async (page) => {
    const surface = page.locator(".surface");
    assert.deepEqual(await tenths(page.locator(".chart .io"), surface), [0, 1]);
    assert.deepEqual(await tenths(page.locator(".chart .parallel"), surface), [8, 10]);
    const fills = await page.locator(".chart path").evaluateAll((all) => all.map((path) => getComputedStyle(path).fill));
    assert.equal(new Set(fills).size, 5);
    const whole = ["70.0%", "9.0%", "6.0%", "10.0%", "5.0%", "≤ 9.0%"];
    assert.deepEqual(await shares(page), whole);
    assert.equal(await page.locator(".tile small").first().innerText(), "± 1.0%, 7.00 s");
    assert.equal((await ranked(page, "Lines"))[0], "main.rs:7 70.0%");

    const { x, y, width } = await surface.boundingBox();
    await page.mouse.move(x + 0.75 * width, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width + 10, y + 30);
    await page.mouse.up();
    assert.deepEqual(await shares(page), ["20.0%", "36.0%", "24.0%", "0.0%", "20.0%", "≤ 36.0%"]);
    assert.deepEqual((await ranked(page, "Functions")).slice(0, 2), ["step 36.0%", "MPI_Allreduce 24.0%"]);
    await page.getByLabel("Time to rank by").selectOption("Rank by inclusive time");
    assert.equal((await ranked(page, "Lines"))[0], "main.rs:4 60.0%");

    await page.getByLabel("Range").selectOption({ index: 1 });
    assert.equal((await shares(page))[3], "100.0%");
    await surface.click();
    assert.deepEqual(await shares(page), whole);
  }));

test("the source has time per line, and adds up the ticked ones", () =>
  withReport(browser, "report.html", async (page) => {
    const marked = page.locator(".listing [aria-current]");
    assert.match(await page.locator(".excerpted").innerText(), /only the lines around.*--whole-source/);
    assert.equal(await page.locator(".listing tbody tr").count(), 10);
    assert.match(await marked.innerText(), /70.0%\s+70.0%\s+7\s+fn prepare/);
    assert.deepEqual(await tenths(marked.locator(".course .serial"), marked.locator(".course")), [1, 8]);
    await panel(page, "Functions").getByRole("button", { name: "step" }).click();
    assert.match(await marked.innerText(), /fn step/);
    assert.equal(await marked.locator(".mix").getAttribute("title"), "Parallel 9.0%");

    for (const line of [2, 4, 8]) await page.getByLabel(`Add line ${line}`).click();
    assert.equal(await page.locator(".chosen").innerText(), "3 lines: 15.0% own (Parallel 9.0%, MPI 6.0%); 25.0% inclusive (Parallel 9.0%, MPI 6.0%, I/O 10.0%).");
    assert.equal(await page.locator("img, main script, [role=alert]").count(), 0);
  }));

test("a rebuilt program casts doubt on the source", () =>
  withReport(browser, "rebuilt.html", async (page) => {
    assert.match(await page.getByRole("note").innerText(), /solver was rebuilt after the run/);
    assert.match(await page.getByRole("alert").innerText(), /lines may have moved/);
  }));

test("two runs are compared, and no page speaks of visits", () =>
  withReport(browser, "both.html", async (page) => {
    assert.match(await page.getByRole("alert").innerText(), /--no-source/);
    for (const title of await page.locator("nav a").allTextContents()) {
      await openTab(page, title);
      assert.doesNotMatch(await page.locator("main").evaluate((main) => new XMLSerializer().serializeToString(main)), /NaN|Infinity|undefined|visit/i, title);
    }
    await openTab(page, "Difference");
    assert.equal(await panel(page, "By activity").locator(".change").first().textContent(), "Serial−5.00 s7.00 s (70.0%)2.00 s (40.0%)−71.4%");
    assert.match(await panel(page, "By function").locator(".change").last().textContent(), /^<img.*−5.00 s/);
  }));
