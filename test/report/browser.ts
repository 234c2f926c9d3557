import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

// The headless shell comes first: the full browser builds its own toolbars for every page, at several times the cost.
const BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export function launchBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = BROWSERS.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!executablePath) throw new Error(`These tests need one of these on PATH: ${BROWSERS.join(", ")}.`);
  const off = ["gpu", "software-rasterizer", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: [...off.map((name) => `--disable-${name}`), "--no-first-run"] });
}

/** Starts a browser for this file's tests, and gives the function that opens a page in it. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  /** `trouble` gathers every error, breach of the page's policy, and request beyond the file itself. */
  return async (path: string, options: BrowserContextOptions = {}, hash = "") => {
    const page = await browser.newPage({ offline: true, colorScheme: "light", ...options });
    onTestFinished(() => page.close());
    const trouble: string[] = [];
    const url = pathToFileURL(path).href;
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
    await page.goto(url + hash);
    return { page, url, trouble };
  };
}
