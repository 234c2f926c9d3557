import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { messageText } from "../../src/context/entry-text.ts";
import { runCommand, startAgent } from "../support/agent.ts";
import { piRecording } from "../support/recording.ts";
import { useBrowser } from "./browser.ts";
import { eventfulSession } from "./history.ts";
import { pageFor } from "./pages.ts";

const open = useBrowser();

function turns(count: number) {
  const recording = piRecording();
  const ids: string[] = [];
  for (let turn = 0; turn < count; turn++) {
    ids.push(recording.turn(turn, turn === 7 ? 200 : 20));
    if (turn === 100) recording.loseCache(30);
    if (turn === 120) recording.loseCache();
    if (turn === 150) recording.compact("## Goal\nLook at the parts.", ids[140] as string);
  }
  return recording;
}

const requestIn = (page: Page) => page.getByRole("spinbutton", { name: "Request" });
const expectChosen = (page: Page, request: number) =>
  expect.poll(() => requestIn(page).inputValue()).toBe(`${request}`);
const focusIsIn = (page: Page, selector: string) =>
  page.evaluate((within) => document.activeElement.closest(within) !== null, selector);
const isOnScreen = (page: Page, selector: string) =>
  page
    .locator(selector)
    .first()
    .evaluate((found) => {
      const { left, top, width } = found.getBoundingClientRect();
      return found.contains(document.elementFromPoint(left + width / 2, top + 8));
    });

describe.each([
  ["desktop", { viewport: { width: 1280, height: 800 } }],
  ["phone", { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true }],
])("on a %s", (_, device) => {
  test("in light and dark, a session of 1,000 entries can be read, searched, linked to and chosen from", async () => {
    const recording = turns(250);
    const file = await pageFor(recording.save());
    for (const colorScheme of ["light", "dark"]) {
      const { page, url, trouble } = await open(file, { ...device, colorScheme }, "#293");
      await expectLinks(page, url);
      await expectLayout(page);
      await expectSearch(page);
      await expectMarkers(page);
      const figures = await page.locator(".figures b").allTextContents();
      expect(figures).toEqual([`$${recording.totals.cost.toFixed(2)}`, "500", expect.anything(), "99%", "2", "1"]);
      expect(trouble).toEqual([]);
    }
  });
});

async function expectLinks(page: Page, url: string) {
  const heading = page.locator(".seen h2");
  expect(await heading.textContent()).toBe("What the model saw in request 293");
  expect([await isOnScreen(page, ".seen h2"), await focusIsIn(page, ".seen")]).toEqual([true, true]);
  expect(await page.locator(".seen .facts").textContent()).toMatch(/2025-01-01 \d\d:\d\d:\d\d UTC/);
  for (const [hash, request] of [
    ["#9999", 500],
    ["#2", 2],
  ] as const) {
    await page.goto(url + hash);
    await expectChosen(page, request);
  }
  for (const _ of [1, 2]) await page.getByLabel("The request before").click();
  await expectChosen(page, 1);
  expect(page.url()).toBe(`${url}#1`);
}

async function expectLayout(page: Page) {
  const cramped = await page.evaluate(() =>
    [...document.querySelectorAll("html, section, td, td > span, .largest .link")]
      .filter((each) => each.scrollWidth > each.clientWidth + 1)
      .map((each) => each.textContent.slice(0, 40)),
  );
  expect(cramped).toEqual([]);
  expect(await page.locator("section").first().textContent()).toMatch(/avoided.*\$\d.*of the bill.*new session/);
  expect(await page.locator(".largest tr", { hasText: "Prompt" }).textContent()).toMatch(/^Prompt and tools~[\d,]+500/);
  await page.locator(".largest .link", { hasText: "read part7.ts" }).click();
  expect(await page.locator(".transcript pre").textContent()).toContain("part7Item199");
  expect(await focusIsIn(page, ".transcript [open]")).toBe(true);
}

/** The words are deep in a result that is not in the document, and hold signs that a pattern would take as its own. */
async function expectSearch(page: Page) {
  const box = page.getByRole("searchbox");
  await box.fill('PART201item17 = lookUp("');
  expect(await page.getByRole("status").textContent()).toBe("Found in 1 of 1,002 entries.");
  expect(await isOnScreen(page, ".transcript mark")).toBe(true);
  await box.press("Enter");
  expect(await page.locator(".transcript pre mark").textContent()).toBe('part201Item17 = lookUp("');
  await page.locator(".transcript button.request").click();
  await expectChosen(page, 404);
  expect(await focusIsIn(page, ".seen")).toBe(true);
  const sizes = page.locator(".is-result", { hasText: "read part201.ts" }).locator(".size");
  const [inTranscript, inRequest] = await sizes.allTextContents();
  expect([inTranscript, inRequest]).toEqual([expect.stringMatching(/^~\d+$/), inTranscript]);
  await box.fill("no such words");
  expect(await page.locator(".transcript .line").count()).toBe(0);
  await box.fill("");
}

async function expectMarkers(page: Page) {
  const caption = page.locator(".caption");
  await page.locator(".marker.missed").last().hover();
  expect(await caption.textContent()).toMatch(/^Request 243: .*the log shows no cause/);
  await page.locator(".marker.missed").first().click();
  await expectChosen(page, 203);
  expect(await page.locator(".seen .missed").textContent()).toContain("expired after 30 idle minutes");

  const costs = (await page.locator(".incident .size").allTextContents()).map((text) => Number(text.slice(1)));
  expect([costs.length, costs]).toEqual([3, costs.toSorted((a, b) => b - a)]);
  await page.locator(".marker.rebuilt").click();
  await expectChosen(page, 303);
  await caption.getByRole("button").click();
  expect(await focusIsIn(page, ".details")).toBe(true);
  expect(await page.locator(".details h3").allTextContents()).toEqual(["The checkpoint", "Left the context: 560"]);
  const labels = await page.locator(".seen .label").allTextContents();
  expect(labels.slice(0, 3)).toEqual([
    "pi's prompt and tools",
    "checkpoint",
    "Look at part 140 and say what it exports.",
  ]);
}

test("the keyboard reaches everything in few steps, and the chart follows the pointer and the colours", async () => {
  const { page, trouble } = await open(await pageFor(turns(250).save()));
  const stops: string[] = [];
  while (!(await focusIsIn(page, ".seen")) && stops.length < 50) {
    await page.keyboard.press("Tab");
    stops.push(await page.evaluate(() => document.activeElement.ariaLabel));
  }
  expect(stops.length).toBeLessThan(35);
  expect(stops.slice(0, 3)).toEqual(["Search the transcript", "The request before", "Request"]);
  expect(stops).toEqual(expect.arrayContaining(["Tokens in each request", expect.stringMatching(/^Request 203: /)]));

  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole("slider").first().focus();
  await press("Home", "ArrowLeft", "PageDown", "ArrowRight");
  await expectChosen(page, 12);
  await press("Shift+Tab", "ArrowRight", "Enter");
  await expectChosen(page, 243);
  await press("Tab", "Enter");
  expect(await focusIsIn(page, ".seen")).toBe(true);
  await press("Shift+Tab", "End", "ArrowUp");
  expect(await page.evaluate(() => document.activeElement.textContent)).toContain("read part249.ts");
  await page.locator(".transcript .lines").evaluate((list) => list.scrollTo(0, list.scrollHeight / 4));
  await page.locator(".transcript").getByText("Part 62 exports").waitFor();

  await page.locator(".u-over").first().click();
  expect(Math.abs(Number(await requestIn(page).inputValue()) - 250)).toBeLessThan(3);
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
  const sizeAt = async (count: number) => statSync(await pageFor(turns(count).save())).size;
  const [small, middle, large] = [await sizeAt(20), await sizeAt(80), await sizeAt(140)];
  expect((large - middle) / (middle - small)).toBeLessThan(1.1);
});

test("/export shows each request's messages exactly as they were sent, stubs too", async () => {
  const { session, sent, workspace } = await eventfulSession();
  await runCommand(session, '/export "my report.html"');
  const { page, trouble } = await open(join(workspace, "my report.html"));
  for (const [index, { messages, tools }] of sent.entries()) {
    const texts = await page.evaluate((number) => {
      const field = document.querySelector(".controls input");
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

test("a long path keeps its file's name among the largest items", async () => {
  const recording = piRecording();
  recording.prompt("Read it.");
  recording.call("read", { path: "/elsewhere/packages/coding-agent/src/modes/interactive/screen.ts" }, "text");
  recording.answer("Read.");
  const { page } = await open(await pageFor(recording.save()));
  expect(await page.locator(".largest .link").allTextContents()).toContain("read …/interactive/screen.ts");
});

test("a session's text stays text", async () => {
  const markup = `</title></script><!--<script><b id="made">bold</b> & $& $' \u2028 中文`;
  const recording = piRecording({ model: markup });
  recording.prompt(markup);
  recording.call("bash", { command: markup }, markup);
  recording.answer(markup);
  const { page, trouble } = await open(await pageFor(recording.save()));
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
