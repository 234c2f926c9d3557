import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { stage } from "../support/command.ts";
import { piRecording } from "../support/recording.ts";
import { put } from "../support/scratch.ts";
import { claudeTranscript } from "../support/transcripts.ts";
import { useBrowser } from "./browser.ts";

const open = useBrowser();
const MARKUP = '</th><img src="x" onerror="alert(1)">';
const DOLLAR = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 40_000 };

/** Twelve sessions of Claude Code's in March that cost $1 to $12, and a long one of pi's with a pause. */
async function machine() {
  const staged = await stage();
  for (let number = 1; number <= 12; number++) {
    const cwd = number === 12 ? `/${MARKUP}/${"long".repeat(40)}` : `/p${number}`;
    const claude = claudeTranscript({ id: `s${number}`, cwd, at: new Date(2026, 2, number, 12).getTime() });
    claude.user(number === 11 ? MARKUP : `Task ${number}`);
    for (let step = 0; step < number; step++) claude.call("Bash", { command: "private" }, "private", DOLLAR);
    claude.user("private");
    if (number === 12) claude.lines.push({ type: "custom-title", customTitle: "The big one" });
    put(join(staged.home, `.claude/projects/-p/${number}.jsonl`), claude.text());
  }
  const pi = piRecording();
  for (let turn = 0; turn < 40; turn++) {
    pi.turn(turn, 200);
    if (turn === 20) pi.loseCache(30);
  }
  put(join(staged.home, ".pi/agent/sessions/--project--/1.jsonl"), readFileSync(pi.save()));
  return { ...staged, cost: 78 + pi.totals.cost, file: join(staged.workspace, "page.html") };
}

async function sumOfColumn(page: Page, section: string, column: number) {
  const cells = await page.locator(`#${section} td:nth-child(${column})`).allTextContents();
  return cells.reduce((sum, cell) => sum + Number(cell.slice(1)), 0);
}

const SECTIONS = ["days", "causes", "projects", "models", "agents", "sessions"];

test("every table adds up to the bill, text stays text, and only titles are taken from conversations", async () => {
  const { weft, cost, file } = await machine();
  expect(await weft(["sessions", "--html", "page.html"])).toMatchObject({ code: 0, stdout: "" });
  expect(readFileSync(file, "utf8")).not.toMatch(/private|part1|With weft/);
  const { page, trouble } = await open(file);
  for (const section of SECTIONS) expect(await sumOfColumn(page, section, 3), section).toBeCloseTo(cost, 1);
  const titles = await page.locator("#sessions tbody th").allTextContents();
  expect(titles[0]).toContain("The big oneClaude Code · 2026-03-12");
  expect(titles[1]).toContain(MARKUP);
  expect(await page.locator("#causes tr", { hasText: "Expired" }).textContent()).not.toContain("$0.00");
  expect([await page.locator("img").count(), trouble]).toEqual([0, []]);
});

test("the replay's page agrees with the terminal, fits any width in both schemes, and works by keyboard", async () => {
  const { weft, cost, file } = await machine();
  const { stdout } = await weft(["replay", "--html", "page.html"]);
  const withWeft = Number(/^in all +13 +\S+ +\S+ +\$(\S+)/m.exec(stdout)?.[1]);
  expect(withWeft).toBeLessThan(cost - 0.1);
  const { page, trouble } = await open(file);
  for (const section of SECTIONS) expect(await sumOfColumn(page, section, 5), section).toBeCloseTo(withWeft, 1);

  for (const key of ["Tab", "Tab", "Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  expect(await page.locator("#projects tbody tr:visible").count()).toBe(10);
  await page.keyboard.press("Enter");
  expect(await page.locator("#projects tbody tr:visible").count()).toBe(13);

  const backgrounds = new Set();
  for (const [width, colorScheme] of [
    [1280, "light"],
    [320, "dark"],
  ] as const) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
    const overflowing =
      '[...document.querySelectorAll("td, th")].filter((cell) => cell.scrollWidth > cell.clientWidth)';
    expect(await page.evaluate(`${overflowing}.length`)).toBe(0);
    backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
  }
  expect([backgrounds.size, trouble]).toEqual([2, []]);
});

test("a date or named files limit the page, and it is not written over another file or with nothing to show", async () => {
  const { weft, home, workspace, file } = await machine();
  const empty = await weft(["sessions", "--html", "page.html", "--since", "2999-01-01"]);
  expect([empty.code, empty.stderr, existsSync(file)]).toEqual([2, expect.stringContaining("Found no session"), false]);
  await weft(["sessions", "--html", "page.html", "--since", "2026-03-11"]);
  expect(readFileSync(file, "utf8")).toContain("2 sessions used since 2026-03-11");
  await weft(["replay", join(home, ".claude/projects/-p/3.jsonl"), "--html", "page.html"]);
  expect(readFileSync(file, "utf8")).toContain("1 session: Claude Code 1");
  put(join(workspace, "mine.html"), "Mine.");
  expect(await weft(["replay", "--html", "mine.html"])).toMatchObject({ code: 2, stdout: "" });
  expect(readFileSync(join(workspace, "mine.html"), "utf8")).toBe("Mine.");
});
