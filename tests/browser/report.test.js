// Run by tests/tests/cali_report.rs, in the folder where it wrote the reports.

import assert from "node:assert/strict";
import { inBrowsers } from "./browsers.js";
import { assertKept, assertReadable, assertShows } from "./checks.js";
import { labelled, panel } from "./reader.js";

const check = inBrowsers();
const TREE = panel("Call tree");

const frames = (reader, selector = ".frame") => reader.all(selector, (all) => all.map((each) => each.ariaLabel));
const assertDiffer = (texts) => assert.deepEqual([...new Set(texts)], texts);

check("each page shows what its command prints", "report.html", async (reader) => {
  await assertShows(reader, "summary four.json");
  await reader.tab("Call tree");
  await reader.choose({ Folds: "Unfold all" });
  await assertShows(reader, "tree four.json", { last: "Region" });
  await reader.tab("Ranks");
  await assertShows(reader, "imbalance four.json -n 0");
  await reader.tab("Difference");
  await assertShows(reader, "diff one.json four.json -n 0");
  await reader.tab("Scaling");
  await assertShows(reader, "scaling one.json four.json");
  await reader.choose({ "Kind of scaling": "Weak scaling" });
  await assertShows(reader, "scaling one.json four.json --weak");
});

check("the summary's verdict leads to its region", "report.html", async (reader) => {
  await reader.press("Call tree", ".findings dd:first-of-type");
  assert.match(await reader.text("tr.destination"), /^kernel/);
});

check("the flame graph zooms, and counts what a search finds", "report.html", async (reader) => {
  assert.deepEqual(await frames(reader), ["main", "solve", "kernel", "MPI_Allreduce", "io"]);
  const width = (name) => reader.all(`.frame${labelled(name)} rect`, ([box]) => box.width.baseVal.value);
  assert.ok(Math.abs((await width("kernel")) / (await width("io")) - 3) < 0.05);
  assert.match(await reader.tooltip(`.frame${labelled("kernel")}`), /main › solve Inclusive 3.00 s \(38.7%\)/);

  await reader.key("Enter", "kernel");
  assert.deepEqual(await frames(reader), ["main", "solve", "kernel"]);
  assert.equal(await width("kernel"), await width("main"));
  assert.equal(await reader.focused(), "kernel");
  await reader.press("Reset zoom");
  await reader.choose({ "Search regions": "mpi" });
  assert.deepEqual(await frames(reader, ".frame:not(.faded)"), ["MPI_Allreduce"]);
  assert.equal(await reader.text(`${panel("Flame graph")} [role=status]`), "1 region found, 38.7% with callees");
  await reader.choose({ Metric: "count" });
  assert.equal((await frames(reader))[1], "io");
});

check("the address holds the run, the metric, the zoom, the order and the kind of scaling", "report.html", async (reader) => {
  await reader.choose({ Metric: "count", "Search regions": "ker" });
  await reader.press("solve", ".chart");
  await reader.press("Light / dark");
  await reader.press("Share");
  await assertKept(reader);

  await reader.choose({ Run: "one.json" });
  assert.match(await reader.text(panel("Summary")), /13.0 s on 1 rank/);
  assert.ok(!(await reader.texts("nav a")).includes("Ranks"));
  await reader.tab("Scaling");
  await reader.choose({ "Kind of scaling": "Weak scaling" });
  await reader.press("Plot solve");
  await assertKept(reader);
  await reader.tab("Overview");
  assert.equal(await reader.chosen("Run"), "one.json");
});

check("a damaged address opens the usual view", "report.html#tree?run=gone&call-tree.sort=99,x&call-tree.rows=-3&flame.zoom=77&a=7&scaling.plot=50", assertReadable);

check("the tree folds, searches with callees, and sorts into a flat ranking", "report.html#tree", async (reader) => {
  await reader.key("Enter", "Callees of solve");
  assert.deepEqual(await reader.names(TREE), ["main", "solve", "io"]);
  assert.equal(await reader.focused(), "Callees of solve");
  await reader.key("ArrowUp");
  assert.equal(await reader.focused(), "Callees of main");

  await reader.choose({ "Search Call tree": "SOLV" });
  assert.deepEqual(await reader.names(TREE), ["main", "solve", "kernel", "MPI_Allreduce"]);
  assert.equal(await reader.text(`${TREE} [role=status]`), "1 found; 4 of 5 rows");
  await reader.choose({ "Search Call tree": "" });
  await reader.key("Enter", "Own");
  assert.deepEqual(await reader.names(TREE), ["kernel", "MPI_Allreduce", "io", "solve", "main"]);
  await reader.key("Enter");
  assert.equal((await reader.names(TREE))[0], "main");
  assert.equal(await reader.focused(), "Own");
  assert.match(await reader.text(`${TREE} p`), /The times before Own include callees/);
  assert.deepEqual((await reader.texts(`${TREE} th`)).slice(1, 6), ["Mean", "Share", "Min", "Max", "Own"]);
});

check("the tree of a summary over ranks has its spread", "spot.html#tree", async (reader) => {
  const titles = await reader.texts(`${TREE} th`);
  const [main] = await reader.rows(TREE);
  const [least, most] = ["Min time/rank", "Max time/rank"].map((title) => parseFloat(main[titles.indexOf(title)]));
  assert.ok(least < parseFloat(main[1]) && parseFloat(main[1]) < most, main.join());
});

check("the planted rank, ring and iteration stand out, also in the tables behind the charts", "report.html#ranks", async (reader) => {
  assert.match(await reader.tooltip(".cells rect", 2), /kernel, rank 2 .* 6.00 s .* 2.00/);
  const fills = await reader.all(".cells rect", (all) => all.slice(0, 4).map((cell) => getComputedStyle(cell).fill));
  assert.deepEqual(fills.map((fill) => fill === fills[0]), [true, true, false, true]);
  assert.match(await reader.tooltip("g.bar"), /Rank 0 Compute 3.75 s MPI 4.00 s/);
  await reader.key("Enter", "Table: Heat");
  assert.deepEqual((await reader.rows(panel("Heat map")))[0], ["kernel", "2", "6.00 s", "2.00"]);
  await reader.choose({ Colour: "Against the mean" });
  assert.equal(await reader.focused(), "Colour");
  await reader.key("Enter", "Call tree", panel("Imbalance"), "kernel");
  assert.match(await reader.text("tr.destination"), /^kernel/);

  await reader.tab("Messages");
  assert.equal(await reader.count(".cells rect"), 4);
  await reader.all(".cells rect", (cells) => ["pointerdown", "pointerleave"].forEach((type) => cells.at(-1).dispatchEvent(new PointerEvent(type, { pointerType: "touch" }))));
  assert.match(await reader.text(".tooltip:not([hidden])"), /Rank 3 to rank 0 Messages 10 Bytes 4.00 kB/);
  await reader.key("Enter", "Table: Pairs");
  assert.deepEqual((await reader.rows("main")).at(-1), ["3", "0", "10", "4.00 kB"]);

  await reader.tab("Iterations");
  assert.match(await reader.text(".findings"), /^Slowest iteration 37: 500 ms on rank 2, 4.00 times the median/);
  assert.match(await reader.tooltip(".target", 37), /Iteration 37 .* 500 ms on rank 2/);
  await reader.press("Ranks", ".findings");
  assert.equal(await reader.openTab(), "Ranks");
});

check("a difference shows both directions, says what it leaves out, and names its runs", "tuned.html#difference", async (reader) => {
  assert.equal(await reader.text("h1"), "From before.json (A) to after.json (B)");
  const rows = await reader.rows("main");
  assert.deepEqual([rows[0].slice(0, 3), rows.at(-1).slice(1, 3)], [["part 20 in main", "+350 ms", "+350.0%"], ["-1.00 s", "-50.0%"]]);
  assert.equal(await reader.text("[role=status]"), "16 of 125 rows");
  await reader.key("Enter", "Show all");
  assert.equal((await reader.rows("main")).length, 125);
  assert.equal(await reader.focused(), "Show fewer");

  await reader.choose({ "Run A": "after.json", "Run B": "one.json" });
  assert.equal(await reader.text("h1"), "From after.json (A) to one.json (B)");
  await assertShows(reader, "diff after.json one.json -n 0");
  await assertKept(reader);
});

check("scaling draws a region that the smallest run lacks, and its losses lead on", "report.html#scaling?scaling.plot=0", async (reader) => {
  await reader.press("Plot MPI_Allreduce");
  const heights = await reader.all(`.series${labelled("MPI_Allreduce")} circle`, (dots) => dots.map((dot) => dot.cy.baseVal.value));
  assert.ok(heights.length >= 2 && heights[1] < heights[0], heights.join());
  assert.equal(await reader.focused(), "Plot MPI_Allreduce");
  await reader.press("Call tree", panel("Losses"), "kernel");
  assert.match(await reader.text("tr.destination"), /^kernel/);
});

check("shortened names still differ", "alike.html", async (reader) => {
  await assertReadable(reader, async (title) => {
    if (title === "Overview") assertDiffer(await reader.names(panel("Largest regions")));
    if (title === "Ranks") assertDiffer(await reader.names(panel("Imbalance")));
    if (title === "Difference") assertDiffer(await reader.names("main"));
    if (title === "Scaling") assertDiffer(await reader.texts(".legend text"));
  });
  await reader.tab("Ranks");
  const labels = await reader.texts(`${panel("Heat map")} .cells + text`);
  assert.deepEqual(labels.map((text) => /north|south/.exec(text)?.[0]).sort(), ["north", "north", "south", "south"]);
});

check("a saved chart is light in the dark theme, and says what it shows", "report.html#ranks?theme=dark", async (reader) => {
  const background = () => reader.all(".chart", ([chart]) => getComputedStyle(chart).backgroundColor);
  assert.equal(await background(), "rgb(23, 28, 36)");
  const saved = await reader.all("section button", (buttons) => new Promise((done) => {
    URL.createObjectURL = (blob) => done(blob.text());
    HTMLAnchorElement.prototype.click = () => {};
    buttons.find(({ textContent }) => textContent === "Save SVG").click();
  }));
  assert.match(saved, /^<svg xmlns=[^>]*><rect x="0" y="0"[^>]*fill:rgb\(255, 255, 255\)/);
  assert.match(saved, /fill:rgb\(27, 35, 48\)[^>]*>Heat map: four.json<.*by time: seconds.*fill:rgb\(27, 35, 48\)[^>]*>kernel</);
  assert.doesNotMatch(saved, /var\(|color\(|color-mix/);
  await reader.press("Light / dark");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

check("every page is drawn again for another width", "report.html", async (reader) => {
  await reader.resize(2000 - reader.page.viewport().width);
  const [drawn, room] = await reader.all(".chart", ([chart]) => [chart.viewBox.baseVal.width, chart.closest(".panel").clientWidth - 40]);
  assert.equal(drawn, room);
  await assertReadable(reader);
});

check("a lack of cores comes first on each page of times", "crowded.html", (reader) =>
  assertReadable(reader, async (title) => {
    if (title !== "Metadata") assert.match(await reader.text("main > :first-child dd"), /4 ranks share 2 cores/, title);
  }));

check("odd names stay text, and notes stay in sight", "odd.html", async (reader) => {
  const script = "</script><script>window.ran = true</script>";
  assert.equal(await reader.page.title(), script);
  assert.equal((await frames(reader))[0], script);
  await reader.tooltip(".frame", 1);
  await assertReadable(reader, async (title) => {
    assert.match(await reader.text("[role=note]"), /<b>.json: partial profile.*<\/script>/, title);
    assert.equal(await reader.count("img, main script, header script"), 0, title);
  });
  assert.equal(await reader.page.evaluate(() => window.ran), undefined);
});

check("many ranks are binned without hiding the slow one", "many.html", async (reader) => {
  await assertReadable(reader, async (title) => assert.ok((await reader.count("main *")) < 4000, title));
  await reader.tab("Ranks");
  const first = await reader.all(".cells rect", ([cell]) => cell.dispatchEvent(new PointerEvent("pointermove")) && document.querySelector(".tooltip").textContent);
  assert.match(first, /ranks 0–3.*6.00 s/);
});

check("a profile of zeros draws", "zero.html", assertReadable);
