// Times the viewer on the report of a trace: node scripts/bench/viewer.js REPORT.html
// `cargo bench -p caliper-cli --bench traces` runs it on a million events. Exits with 1 if a target is missed.
//
// A redraw lasts from the input event to the first task after the next frame, without a GPU.
// The CPU time of the page's own thread stands beside it, since a busy machine distorts that less.

import { statSync } from "node:fs";
import { launch, withReport } from "../../tests/browser/browsers.js";

const [TARGET_OPEN, TARGET_REDRAW] = [5000, 100];
const [OPENINGS, REDRAWS] = [3, 5];
const [file] = process.argv.slice(2);

/** Gives a function that reads the milliseconds of CPU time that the page has used. */
async function cpuClock(page) {
  const session = await page.createCDPSession();
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => 1000 * (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value;
}

function report(name, times, target) {
  const [median, cpu] = ["wall", "cpu"].map((key) => times.map((time) => time[key]).sort((one, other) => one - other)[times.length >> 1]);
  if (median > target) process.exitCode = 1;
  const figures = `median ${median.toFixed(0).padStart(4)} ms${cpu ? `, CPU ${cpu.toFixed(0).padStart(3)} ms` : ""}`;
  console.log(`  ${name.padEnd(46)} ${figures} (target ${target} ${median > target ? "MISSED" : "met"})`);
}

/** Sets the control of that name to each value in turn. Only the last of each round is timed. */
async function redraws(page, cpuTime, name, values) {
  const times = [];
  for (let round = 0; round < REDRAWS; round += 1) {
    let last;
    for (const value of values) {
      const before = await cpuTime();
      const wall = await page.evaluate(async ([name, value]) => {
        const control = document.querySelector(`[aria-label="${name}"]:is(input, select)`);
        const start = performance.now();
        control.value = value;
        for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        return performance.now() - start;
      }, [name, value]);
      last = { wall, cpu: (await cpuTime()) - before };
    }
    times.push(last);
  }
  return times;
}

const browser = await launch();
try {
  const openings = [];
  for (let round = 0; round < OPENINGS; round += 1) {
    await withReport(browser, file, async ({ page }) => {
      await page.waitForSelector("canvas");
      const wall = await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));
      openings.push({ wall });
    });
  }
  await withReport(browser, file, async (reader) => {
    const { page } = reader;
    console.log(`${await reader.text("output")}, ${(statSync(file).size / 1e6).toFixed(1)} MB`);
    report("open", openings, TARGET_OPEN);
    const cpuTime = await cpuClock(page);
    const redraw = async (title, name, values) => report(title, await redraws(page, cpuTime, name, values), TARGET_REDRAW);
    await redraw("timeline, zoomed in", "Time zoom", ["0", "30"]);
    await redraw("timeline, whole", "Time zoom", ["30", "0"]);
    for (const colour of ["Regions", "Waiting"]) await redraw(`timeline, whole, by ${colour.toLowerCase()}`, "Colour", [colour]);
    await redraw("timeline, whole, every message", "Messages", ["100"]);
    await reader.tab("Charts");
    const [, ...charts] = await reader.options("Ready charts");
    // Coming from a chart of the other data leaves nothing cached.
    for (const chart of charts) {
      await reader.choose({ "Ready charts": chart });
      const other = (await reader.chosen("Data")) === "Functions" ? charts.at(-1) : charts[0];
      await redraw(`chart: ${chart.toLowerCase()}`, "Ready charts", [other, chart]);
    }
  });
} finally {
  await browser.close();
}
