// Records the task examples on two workers, and saves the pictures of docs/reference/tasks.md.
// Usage: node scripts/task-pictures.js CALI EXAMPLES_FOLDER. Needs Chromium and .tools/checks.

import { execFileSync } from "node:child_process";
import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { launch, withReport } from "../tests/browser/browsers.js";

/** The run with the least makespan is the one that other processes disturbed least. */
const TRIES = 8;
const PYTHON = join(import.meta.dirname, "../.tools/checks/bin/python");
const SHRINK = "import sys, PIL.Image as I; I.open(sys.argv[1]).quantize(128, I.FASTOCTREE).save(sys.argv[1], optimize=True)";
const BOTH_FORMS = { taskwait: "--sync taskwait", depend: "--sync depend" };
const PICTURES = [
  { name: "cholesky", command: "cholesky --tiles 5 --tile-size 256", runs: BOTH_FORMS, panels: ["Space-time", "Submitted and ready tasks"] },
  { name: "priorities", command: "cholesky --tiles 6 --tile-size 224", runs: { plain: "--sync depend", priorities: "--priorities" }, panels: ["Space-time", "Iteration plot"], highlight: "Shade by priority" },
  { name: "sparselu", command: "sparselu --tiles 8 --tile-size 176", runs: BOTH_FORMS, panels: ["Space-time", "Iteration plot"] },
  { name: "strassen", command: "strassen --levels 1 --tile-size 320", runs: BOTH_FORMS, panels: ["Space-time"] },
];

const [cali, examples] = process.argv.slice(2).map((path) => resolve(path));
const cwd = mkdtempSync(join(tmpdir(), "task-pictures-"));
const env = { ...process.env, RAYON_NUM_THREADS: "2", CALI_CONFIG: "event-trace(output=latest)" };
/** @param {string} program @param {string[]} words */
const run = (program, words) => execFileSync(program, words, { cwd, env, stdio: "pipe" }).toString();
/** @param {string} name */
const remove = (name) => rmSync(join(cwd, name), { recursive: true, force: true });

/** @param {string} name @param {string} command */
function recordFastest(name, command) {
  const [program, ...words] = command.split(" ");
  let best = null;
  for (let attempt = 0; attempt < TRIES; attempt += 1) {
    run(join(examples, program), words);
    const report = JSON.parse(run(cali, ["tasks", "latest", "--format", "json"]));
    if (report.workers.length === 2 && report.makespan < (best?.makespan ?? Infinity)) {
      best = report;
      remove(name);
      renameSync(join(cwd, "latest"), join(cwd, name));
    }
    remove("latest");
  }
  console.log(`${command}: makespan ${best.makespan}, work ${best.work}`);
}

const browser = await launch();
for (const { name, command, runs, panels, highlight = "Highlight nothing" } of PICTURES) {
  for (const [label, flags] of Object.entries(runs)) recordFastest(label, `${command} ${flags}`);
  const picture = join(import.meta.dirname, `../docs/images/tasks-${name}.png`);
  run(cali, ["report", ...Object.keys(runs)]);
  await withReport(browser, join(cwd, "report.html"), async (reader) => {
    await reader.choose({ Highlight: highlight });
    await reader.all(".tasks > *", (all, kept) => all.forEach((it) => kept.includes(it.ariaLabel) || it.remove()), panels);
    await (await reader.page.$(".tasks")).screenshot({ path: picture });
  }, 1100);
  run(PYTHON, ["-c", SHRINK, picture]);
}
await browser.close();
rmSync(cwd, { recursive: true });
