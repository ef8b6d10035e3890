// Runs each test in Chromium in a wide window and in Firefox in a narrow one. A message on the
// console, an error or a request fails it. $CHROMIUM and $FIREFOX name other programs, and
// $BROWSERS only one of the two.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { Reader } from "./reader.js";

/** Milliseconds. Only a hang takes this long, however busy the machine is. */
const PATIENCE = 300_000;

/** Neither looks up a name, so their own services reach nothing. */
const BROWSERS = {
  chromium: {
    program: "chromium",
    width: 1280,
    options: { pipe: true, args: ["--no-sandbox", "--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"] },
  },
  firefox: {
    program: "firefox-esr",
    width: 720,
    options: {
      browser: "firefox",
      extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false },
    },
  },
};

export function launch(name = "chromium") {
  const { program, options } = BROWSERS[name];
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, program));
  const executablePath = process.env[name.toUpperCase()] ?? candidates.find(existsSync);
  assert.ok(executablePath, `${program} is not on PATH: run scripts/setup test, or set ${name.toUpperCase()}`);
  return puppeteer.launch({ executablePath, timeout: PATIENCE, protocolTimeout: PATIENCE, ...options });
}

/** `address` is a file, and may go on with "#" and a view. */
export async function withReport(browser, address, use, width = 1280) {
  const [file, view] = address.split("#");
  const [page, url, problems] = [await browser.newPage(), pathToFileURL(file).href, []];
  page.setDefaultTimeout(PATIENCE);
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(`${error.message} ${error.stack}`));
  page.on("request", (request) => request.url().startsWith(url) || /^(data|blob|about):/.test(request.url()) || problems.push(`request for ${request.url()}`));
  try {
    await page.setViewport({ width, height: 900 });
    await page.goto(view ? `${url}#${view}` : url);
    await use(new Reader(page));
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

/** Gives a function that declares a test of a report. The browsers start at the first test. */
export function inBrowsers() {
  const started = {};
  after(() => Promise.all(Object.values(started).map(async (browser) => (await browser).close())));
  return (title, address, use) => {
    for (const name of process.env.BROWSERS?.split(",") ?? Object.keys(BROWSERS)) {
      test(`${title} (${name})`, async () => withReport(await (started[name] ??= launch(name)), address, use, BROWSERS[name].width));
    }
  };
}
