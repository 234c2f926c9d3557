import { existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { messageText } from "../../src/context/entry-text.ts";
import { runCommand, startAgent } from "../support/agent.ts";
import { stage } from "../support/command.ts";
import { piRecording } from "../support/recording.ts";
import { eventfulSession } from "./history.ts";

let browser: Browser;

beforeAll(async () => {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("These tests need chromium on PATH.");
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
  browser = await chromium.launch({ executablePath, args: [...args, "--no-first-run"] });
});
afterAll(() => browser?.close());

/** `trouble` gathers every error, breach of the page's policy, and request beyond the file itself. */
async function open(path: string) {
  const page = await browser.newPage({ offline: true, colorScheme: "light" });
  onTestFinished(() => page.close());
  const trouble: string[] = [];
  const url = pathToFileURL(path).href;
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  return { page, trouble };
}

async function report(file: string) {
  const { weft, workspace } = await stage();
  expect((await weft(["context", "--session", file, "--html", "report.html"])).code).toBe(0);
  return join(workspace, "report.html");
}

function turns(count: number) {
  const recording = piRecording();
  const ids: string[] = [];
  for (let turn = 0; turn < count; turn++) {
    ids.push(recording.turn(turn, turn === 7 ? 200 : 20));
    if (turn === 100) recording.loseCache(30);
    if (turn === 150) recording.compact("## Goal\nLook at the parts.", ids[140] as string);
  }
  return recording;
}

test("a session of 1,000 entries is drawn offline, in light and dark, and any request can be chosen", async () => {
  const recording = turns(250);
  const { page, trouble } = await open(await report(recording.save()));
  const figures = await page.locator(".figures b").allTextContents();
  expect(figures).toEqual([`$${recording.totals.cost.toFixed(2)}`, "500", expect.anything(), "99%", "2", "1"]);
  expect(await page.locator(".transcript .line").count()).toBe(1002);
  expect(await page.locator(".largest .link").first().textContent()).toBe("read part7.ts");

  const choose = (number: number) =>
    page.getByLabel(`Show what the model saw in request ${number}`, { exact: true }).click();
  await choose(203);
  expect(await page.locator(".seen .missed").textContent()).toContain("expired after 30 idle minutes");
  await choose(303);
  expect(await page.locator(".seen .rebuilt").textContent()).toContain("pi compacted");
  const labels = await page.locator(".seen .label").allTextContents();
  expect(labels.slice(0, 3)).toEqual([
    "pi's prompt and tools",
    "checkpoint",
    "Look at part 140 and say what it exports.",
  ]);
  await page.locator(".u-over").first().click();
  expect(Math.abs(Number(await page.getByLabel("Request", { exact: true }).inputValue()) - 250)).toBeLessThan(3);

  const isPaintedIn = (rgb: string) =>
    page.waitForFunction((wanted) => {
      const canvas = document.querySelector("canvas");
      const pixels = canvas.getContext("2d").getImageData(canvas.width / 3, 0, 1, canvas.height).data;
      return pixels.join().includes(wanted);
    }, rgb);
  await isPaintedIn("92,192,173,255");
  await page.emulateMedia({ colorScheme: "dark" });
  await isPaintedIn("52,152,138,255");
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(18, 19, 22)");
  expect(trouble).toEqual([]);
});

test("the page grows with the session, and not with its requests times their size", async () => {
  const sizeAt = async (count: number) => statSync(await report(turns(count).save())).size;
  const [small, middle, large] = [await sizeAt(20), await sizeAt(80), await sizeAt(140)];
  expect((large - middle) / (middle - small)).toBeLessThan(1.1);
});

test("/export shows each request's messages exactly as they were sent, stubs too", async () => {
  const { session, sent, workspace } = await eventfulSession();
  await runCommand(session, '/export "my report.html"');
  const { page, trouble } = await open(join(workspace, "my report.html"));
  for (const [index, { messages, tools }] of sent.entries()) {
    const texts = await page.evaluate((number) => {
      const field = document.querySelector("input");
      field.value = String(number);
      field.dispatchEvent(new Event("change"));
      return [...document.querySelectorAll(".seen details")].map((line) => {
        line.dispatchEvent(new Event("toggle"));
        return line.querySelector("pre").textContent;
      });
    }, index + 1);
    expect(texts.slice(-messages.length)).toEqual(messages.map(messageText));
    expect(JSON.parse(texts[0])).toEqual(tools[0]);
  }
  expect(sent.some(({ messages }) => messages.some((message) => messageText(message).startsWith("[folded")))).toBe(
    true,
  );
  expect(trouble).toEqual([]);
});

test("a session's text stays text", async () => {
  const markup = `</title></script><!--<script><b id="made">bold</b> & $& $' \u2028 中文`;
  const recording = piRecording({ model: markup });
  recording.prompt(markup);
  recording.call("bash", { command: markup }, markup);
  recording.answer(markup);
  const { page, trouble } = await open(await report(recording.save()));
  await page.locator(".transcript .label").first().click();
  expect(await page.locator(".transcript pre").textContent()).toBe(markup);
  expect(await page.title()).toContain("</title></script>");
  expect(await page.locator("#made").count()).toBe(0);
  const policy = await page.locator("meta[http-equiv]").getAttribute("content");
  expect(policy).toMatch(/^default-src 'none';.*script-src 'sha256-[^' ]+'$/);
  expect(trouble).toEqual([]);
});

test("only an earlier report is replaced", async () => {
  const { session, workspace } = await startAgent({ "index.html": "<p>Mine</p>" });
  await expect(runCommand(session, "/export")).rejects.toThrow("no request yet");
  await session.send("Hello");
  await expect(runCommand(session, "/export index.html")).rejects.toThrow("is not a report");
  await expect(runCommand(session, "/export .")).rejects.toThrow("is a folder");
  await expect(runCommand(session, "/export index.html/page.html")).rejects.toThrow("Name another file");
  expect(readFileSync(join(workspace, "index.html"), "utf8")).toBe("<p>Mine</p>");

  await runCommand(session, "/export");
  await session.send("Hello again");
  await runCommand(session, "/export");
  expect(readFileSync(join(workspace, `weft-${session.id.slice(0, 8)}.html`), "utf8")).toContain("Hello again");
});
