// Run by tests/tests/cali_report.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { launch, openTab, tooltipOf, withReport } from "./chromium.js";

const browser = await launch();
after(() => browser.close());

const texts = (page, selector) => page.locator(selector).allTextContents();
const frames = (page, selector = ".frame") => page.locator(selector).evaluateAll((all) => all.map((each) => each.ariaLabel));

async function visitEveryTab(page, check = async () => {}) {
  for (const title of await texts(page, "nav a")) {
    await openTab(page, title);
    assert.doesNotMatch(await page.locator("main").evaluate((main) => new XMLSerializer().serializeToString(main)), /NaN|Infinity|undefined/, title);
    await check(title);
  }
}

test("the overview has the summary and a flame graph that zooms", () =>
  withReport(browser, "report.html", async (page) => {
    assert.match(await page.locator(".findings").innerText(), /Load imbalance[^]*Rank 2 computes longest/);
    assert.deepEqual(await frames(page), ["main", "solve", "kernel", "MPI_Allreduce", "io"]);
    const frame = (name) => page.getByRole("button", { name, exact: true });
    const width = async (name) => Number(await frame(name).locator("rect").getAttribute("width"));
    assert.ok(Math.abs((await width("kernel")) / (await width("io")) - 3) < 0.05);
    assert.match(await tooltipOf(page, frame("kernel")), /main › solve Inclusive 3.00 s \(38.7%\)/);

    await frame("kernel").click();
    assert.deepEqual(await frames(page), ["main", "solve", "kernel"]);
    assert.equal(await width("kernel"), await width("main"));
    await frame("Reset zoom").click();
    await page.getByRole("searchbox").fill("mpi");
    assert.deepEqual(await frames(page, ".frame:not(.faded)"), ["MPI_Allreduce"]);
    await page.getByLabel("Metric").selectOption("count");
    assert.equal((await frames(page))[1], "io");

    await page.getByLabel("Run", { exact: true }).selectOption("one.json");
    assert.equal(await page.locator(".tile b").first().innerText(), "13.0 s");
    assert.ok(!(await texts(page, "nav a")).includes("Ranks"));
  }));

test("the tree sorts, folds and searches", () =>
  withReport(browser, "report.html", async (page) => {
    await openTab(page, "Call tree");
    await page.getByRole("button", { name: "Visits" }).click();
    assert.deepEqual((await texts(page, ".name")).slice(0, 3), ["main", "io", "solve"]);
    await page.getByLabel("Callees of solve").click();
    await page.getByRole("button", { name: "Visits" }).click();
    assert.deepEqual(await texts(page, ".name"), ["main", "solve", "io"]);
    await page.getByRole("searchbox").fill("KERN");
    assert.deepEqual(await texts(page, ".name"), ["main", "solve", "kernel"]);
  }));

test("the planted rank, ring and iteration stand out", () =>
  withReport(browser, "report.html", async (page) => {
    await openTab(page, "Ranks");
    const cells = page.locator(".cells rect");
    assert.match(await tooltipOf(page, cells.nth(2)), /kernel, rank 2 .* 6.00 s .* 2.00×/);
    const fills = await cells.evaluateAll((all) => all.slice(0, 4).map((cell) => getComputedStyle(cell).fill));
    assert.deepEqual(fills.map((fill) => fill === fills[0]), [true, true, false, true]);
    assert.match(await tooltipOf(page, page.locator(".bar").first()), /Rank 0 Compute 3.75 s MPI 4.00 s/);

    await openTab(page, "Messages");
    assert.equal(await cells.count(), 4);
    assert.match(await tooltipOf(page, cells.last()), /Rank 3 to rank 0 Messages 10 Bytes 4.00 kB/);

    await openTab(page, "Iterations");
    assert.match(await tooltipOf(page, page.locator(".target").nth(37)), /Iteration 37 .* 500 ms on rank 2/);
  }));

test("several runs are compared", () =>
  withReport(browser, "report.html", async (page) => {
    await openTab(page, "Difference");
    const changes = await texts(page, ".change");
    assert.match(changes[0], /^MPI_Allreduce\+3.00 s.*new$/);
    assert.match(changes.at(-1), /^kernel−9.00 s.*−75.0%$/);

    await openTab(page, "Scaling");
    const whole = async () => (await texts(page, "tbody tr:first-child td")).slice(1, 5);
    assert.deepEqual(await whole(), ["13.0 s", "7.75 s", "1.68×", "41.9%"]);
    const lines = await page.locator(".series").count();
    await page.getByRole("checkbox", { name: "solve" }).click();
    assert.equal(Math.abs((await page.locator(".series").count()) - lines), 2);
    await page.getByLabel("Kind of scaling").selectOption("Weak scaling");
    assert.equal((await whole())[3], "167.7%");
  }));

test("the theme follows the system and the button, and a saved chart keeps it", () =>
  withReport(browser, "report.html", async (page) => {
    const background = () => page.locator(".chart").evaluate((chart) => getComputedStyle(chart).backgroundColor);
    assert.equal(await background(), "rgb(23, 28, 36)");
    await page.getByRole("button", { name: "Light / dark" }).click();
    assert.equal(await background(), "rgb(255, 255, 255)");

    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save SVG").click()]);
    const saved = await readFile(await download.path(), "utf8");
    assert.match(saved, /^<svg xmlns=.*fill:rgb\(.*kernel/);
    assert.doesNotMatch(saved, /var\(|color\(|color-mix/);
  }, { colorScheme: "dark" }));

test("odd names stay text, and notes stay in sight", () =>
  withReport(browser, "odd.html", async (page) => {
    const script = "</script><script>window.ran = true</script>";
    assert.equal(await page.title(), script);
    assert.equal((await frames(page))[0], script);
    await page.locator(".frame").nth(1).hover();
    await visitEveryTab(page, async (title) => {
      assert.match(await page.getByRole("note").innerText(), /<b>.json: partial profile[^]*<\/script>/, title);
      assert.equal(await page.locator("img, main script, header script").count(), 0, title);
    });
    assert.equal(await page.evaluate(() => window.ran), undefined);
  }));

test("many ranks are binned without hiding the slow one", () =>
  withReport(browser, "many.html", async (page) => {
    await visitEveryTab(page, async (title) => assert.ok((await page.locator("main *").count()) < 3000, title));
    await openTab(page, "Ranks");
    assert.match(await tooltipOf(page, page.locator(".cells rect").first()), /ranks 0–3 .* 6.00 s/);
  }));

test("a profile of zeros draws", () => withReport(browser, "zero.html", visitEveryTab));
