// Opens reports in the Chromium on PATH (or in $CHROMIUM), and fails on any error or request.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** Milliseconds. Only a hang takes this long, however busy the machine is. */
const PATIENCE = 300_000;

export function launch() {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH: install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: PATIENCE });
}

export async function withReport(browser, file, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  page.setDefaultTimeout(PATIENCE);
  const url = pathToFileURL(file).href;
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.url() === url || problems.push(`request for ${request.url()}`));
  try {
    await page.goto(url);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

export async function openTab(page, title) {
  await page.getByRole("link", { name: title, exact: true }).click();
  await page.locator("nav [aria-current]", { hasText: title }).waitFor();
}

export async function tooltipOf(page, target) {
  await target.hover();
  return (await page.getByRole("tooltip").innerText()).replace(/\s+/g, " ");
}
