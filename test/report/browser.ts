import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

/** Starts a browser for this file's tests, and gives the function that opens a page in it. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = (process.env.PATH ?? "")
      .split(delimiter)
      .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
      .find(existsSync);
    if (!executablePath) throw new Error("These tests need chromium on PATH.");
    const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
      (name) => `--disable-${name}`,
    );
    browser = await chromium.launch({ executablePath, args: [...args, "--no-first-run"] });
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
