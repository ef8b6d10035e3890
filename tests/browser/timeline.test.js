// Run by tests/tests/cali_timeline.rs, on traces with planted times.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openTab, withReport } from "./chromium.js";
import { bins, cells, choose, click, details, drag, find, kept, legend, painted, press, status } from "./plots.js";

const browser = await launch();
after(() => browser.close());

const WHOLE = "0 to 1.00 s, ranks 0–3; 2,000 of 2,000 messages drawn";
const slider = (page, name) => page.getByRole("slider", { name });
const ticks = (page, name) => page.getByLabel(name).locator("text").allTextContents();
const options = (page, name) => page.getByRole("combobox", { name, exact: true }).locator("option").allTextContents();

async function valueAt(page, place) {
  await click(page, place);
  return page.locator(".readout output").textContent();
}

test("the timeline zooms, pans and finds its way back", () =>
  withReport(browser, "pairs.html", async (page) => {
    assert.match(await status(page), /; 200 of 2,000 messages drawn$/);
    const plain = await painted(page, "--text");
    await page.getByLabel("Critical path").check();
    assert.ok((await painted(page, "--text")) > plain + 300);
    await slider(page, "Messages").fill("100");
    assert.equal(await status(page), WHOLE);
    await drag(page, [0.25, 0.3], [0.75, 0.7]);
    const zoomed = await status(page);
    assert.match(zoomed, /^2(49|50|51) ms to 7(49|50|51) ms, ranks 1–2/);
    assert.equal((await ticks(page, "Absolute time"))[0], "300 ms");
    assert.deepEqual((await ticks(page, "Relative time")).slice(0, 2), ["0", "+100 ms"]);

    await page.getByLabel("Hand").check();
    await drag(page, [0.7, 0.25], [0.3, 0.75]);
    assert.match(await status(page), /^4\d\d ms to 9\d\d ms, ranks 0–[12]/);
    await page.getByLabel("Pan time").click({ position: { x: 5, y: 5 } });
    await page.getByLabel("Pan ranks").press("PageDown");
    assert.match(await status(page), /^0 to \d+ ms, ranks 2–3/);
    for (let step = 0; step < 3; step += 1) await press(page, "Undo zoom");
    assert.equal(await status(page), zoomed);
    await press(page, "Reset zoom");
    assert.equal(await status(page), WHOLE);

    await slider(page, "Rank zoom").fill("100");
    await slider(page, "Time zoom").fill("100");
    assert.match(await status(page), /^499.99999\d ms to 500.0000\d+ ms/);
    assert.equal(await kept(page), "4,000 calls, 2,000 messages");
  }));

test("thinning keeps the costly messages, and a call tells what it waited for", () =>
  withReport(browser, "part.html", async (page) => {
    assert.equal(await status(page), "0 to 10.0 ms, ranks 0–1; 10 of 10 messages drawn");
    assert.match(await page.getByRole("note").innerText(), /only the selected part/);
    await slider(page, "Messages").fill("10");
    await find(page, 0.5, /^Message .* Bytes 4,096/);
    await assert.rejects(find(page, 0.5, /^Message .* Bytes 8 /));
    await click(page, [0.93, 0.9]);
    assert.match(await details(page), /^MPI_Recv on rank 1 Duration 900 µs Entry 9.100000 ms .* Waited 700 µs for rank 0 .* Cause produce on rank 0/);
    assert.ok((await painted(page, "--pick")) > 10);

    await choose(page, { Colour: "Waiting" });
    assert.deepEqual(await legend(page), ["Application", "MPI, not waiting", "Waiting: late sender", "Uninstrumented"]);
    const light = await painted(page, "--band");
    await press(page, "Light / dark");
    assert.ok(light > 1000 && (await painted(page, "--band")) > 0.9 * light);
  }));

test("charts add up the planted figures", () =>
  withReport(browser, "pairs.html", async (page) => {
    await openTab(page, "Charts");
    assert.deepEqual(await Promise.all(["Data", "Y axis", "Metric", "Operator"].map((name) => page.getByRole("combobox", { name }).inputValue())), ["Functions", "Function", "Duration", "Sum"]);
    assert.equal(await valueAt(page, [0.01, 1 / 6]), "Function Application: 2.700000000 s (4,000 intervals)");
    for (const [operator, value] of Object.entries({ Sum: "1.080000000 s", Maximum: "900.000 µs", Minimum: "500.000 µs", Average: "540.000 µs" })) {
      await choose(page, { Operator: operator });
      assert.equal(await valueAt(page, [0.01, 0.5]), `Function MPI_Recv: ${value} (2,000 intervals)`);
    }
    await choose(page, { Metric: "1 (count)", Operator: "Maximum" });
    assert.match(await valueAt(page, [0.01, 0.5]), /: 1 \(/);
    assert.ok(!(await options(page, "Y axis")).includes("1 (count)"));

    await choose(page, { Chart: "X histogram", "X axis": "Time range", Metric: "Time range", Operator: "Sum" });
    const slices = await bins(page);
    assert.ok(slices.every(({ heat }) => heat === slices[0].heat), "four ranks fill every slice of time alike");

    await choose(page, { Data: "Messages" });
    await choose(page, { "X axis": "Send time", "Y axis": "Sender", Metric: "Tag" });
    assert.deepEqual(await options(page, "Operator"), ["Fair"]);
    const picks = [];
    for (let round = 0; round < 5; round += 1) {
      await press(page, "Redraw");
      picks.push(...(await bins(page)));
    }
    const rare = picks.filter(({ fill }) => fill === "var(--kind-1)").length / picks.length;
    assert.ok(picks.length > 1000 && rare > 0.05 && rare < 0.16, `${rare} of ${picks.length}`);
  }));

test("every field works as an axis and as the metric", () =>
  withReport(browser, "part.html", async (page) => {
    await openTab(page, "Charts");
    const problems = await page.evaluate(() => {
      const found = [];
      const choice = (name) => document.querySelector(`select[aria-label="${name}"]`);
      function each(name, then = () => {}) {
        for (let at = 0; at < (choice(name)?.length ?? 0); at += 1) {
          choice(name).selectedIndex = at;
          choice(name).dispatchEvent(new Event("change"));
          const chart = new XMLSerializer().serializeToString(document.querySelector(".chart"));
          if (/NaN|Infinity|undefined/.test(chart) || !chart.includes("<path")) found.push(document.querySelector(".panel p").textContent);
          then();
        }
      }
      each("Ready charts");
      each("Data", () => each("Chart", () => ["X axis", "Y axis", "Metric"].forEach((name) => each(name))));
      return found;
    });
    assert.deepEqual(problems, []);
  }));

test("filters stack up, and every page obeys them", () =>
  withReport(browser, "pairs.html", async (page) => {
    await drag(page, [0.5, 0.3], [0.5, 0.45]);
    await press(page, "Filter to view");
    await openTab(page, "Charts");
    await choose(page, { "Ready charts": "Long calls" });
    await drag(page, [0.5, 0.05], [0.5, -0.01]);
    await press(page, "Filter to view");
    assert.equal(await kept(page), "100 calls, 0 messages");
    await openTab(page, "Timeline");
    assert.deepEqual(await legend(page), ["MPI_Recv", "Uninstrumented"]);

    const history = await options(page, "Filter history");
    assert.match(history.join("|"), /^No filter\|1. Timeline: 0 to 1.00 s, rank 1\|2. Functions: Exit time .*, Duration 8[\d.]+ µs to 900.0 µs$/);
    await choose(page, { "Filter history": "No filter" });
    assert.equal(await kept(page), "4,000 calls, 2,000 messages");
    await openTab(page, "Functions");
    assert.deepEqual(await cells(page, "tbody tr"), [
      ["MPI_Recv", "0", "0", "2,000", "834 kB", "2,000", "1.08 s", "860 ms"],
      ["MPI_Send", "2,000", "834 kB", "0", "0", "2,000", "220 ms", "0"],
    ]);
    for (const first of ["MPI_Send", "MPI_Recv"]) {
      await press(page, "Sends");
      assert.equal((await cells(page, "tbody tr"))[0][0], first);
    }
    await press(page, "Redo filter");
    assert.deepEqual((await cells(page, "tbody tr")).map((row) => row[5]), ["1,000"]);
    await choose(page, { "Filter history": { index: 2 } });
    assert.deepEqual((await cells(page, "tbody tr")).map((row) => row[5]), ["100"]);
  }));

test("threads without MPI show their regions, whose names stay text", () =>
  withReport(browser, "two.html", async (page) => {
    await choose(page, { Run: "threads" });
    assert.deepEqual(await ticks(page, "Rows"), ["Rank", "0.0", "0.1"]);
    assert.ok((await legend(page)).includes("</script><script>window.ran = true</script>"));
    await click(page, await find(page, 0.75, /Region <img src/));
    await page.getByText("Call stack").click();
    assert.match(await details(page), /^Application on rank 0, thread 1 .* <img src=x/);
    assert.ok((await find(page, 0.75, /^Uninstrumented/))[0] > 0.5);
    assert.equal(await page.locator("img, main script").count(), 0);
    await choose(page, { Run: "pairs" });
    assert.match(await status(page), /ranks 0–3/);
  }));

test("too large a trace keeps its profile pages", () =>
  withReport(browser, "large.html", async (page) => {
    assert.match(await page.getByRole("note").innerText(), /no timeline.*--from, --to and --ranks/);
    assert.equal(await page.locator("nav a").first().innerText(), "Overview");
  }));
