import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { render } from "../../src/context/render.ts";
import { pastRequests } from "../../src/report/past.ts";
import { stage } from "../support/command.ts";
import { PI_PROMPT, piRecording } from "../support/recording.ts";
import { eventfulSession } from "./history.ts";

const content = ({ system, tools, messages }) => JSON.parse(JSON.stringify({ system, tools, messages }));

test("every past request is rebuilt as it was sent, across folds, checkpoints, prompt changes and resumes", async () => {
  const { branch, sent, session } = await eventfulSession();
  const kinds = branch.map((entry) => (entry.type === "custom" ? entry.data.kind : entry.type));
  expect(kinds).toEqual(expect.arrayContaining(["fold", "compaction", "pin"]));
  expect(new Set(sent.map(({ system }) => system)).size).toBe(2);
  expect(Array.from(pastRequests(branch), ({ view }) => content(render(view)))).toEqual(sent.map(content));

  const file = session.log.file as string;
  const before = readFileSync(file, "utf8");
  const { weft } = await stage({ "AGENTS.md": "Another project's rules." });
  for (const number of [1, 6, 17, "last"]) {
    const { stdout } = await weft(["context", "--session", file, "--request", String(number), "--raw"]);
    expect(JSON.parse(stdout)).toEqual(content(sent.at(number === "last" ? -1 : Number(number) - 1)));
  }
  expect(readFileSync(file, "utf8")).toBe(before);
});

test("a diff shows a request that only grew, and what a rebuild folded and changed", async () => {
  const { branch, sent, session } = await eventfulSession();
  const { weft } = await stage();
  const diff = async (number: number, ...more: string[]) =>
    (await weft(["context", "--session", session.log.file as string, "--request", `${number}`, "--diff", ...more]))
      .stdout;

  const grown = JSON.parse(await diff(2, "--json"));
  expect(grown.changes.map(({ change, source }) => `${change} ${source}`)).toEqual([
    "added reply: tool calls",
    "added read f0.ts",
  ]);
  expect(grown.sharedTokens).toBe(grown.tokensBefore);

  const fold = branch.findIndex((entry) => entry.type === "custom" && entry.data.kind === "fold");
  const folded = await diff([...pastRequests(branch)].find(({ index }) => index > fold)?.number as number);
  expect(folded).toMatch(/Folded \d+ results?/);
  expect(folded).toMatch(/~ folded +-[\d,]+ +history +read f0\.ts/);
  const changed = await diff(sent.findIndex(({ system }) => system.includes("spaces")) + 1);
  expect(changed).toContain("-Indent with tabs.\n+Indent with spaces.");
});

test("with no session named, a diff compares the next request with the folder's last", async () => {
  const { weft } = await stage();
  await weft(["-p", "Hello"]);
  const { changes } = JSON.parse((await weft(["context", "--diff", "--json", "And now?"])).stdout);
  expect(changes.map(({ source }) => source)).toEqual(["reply: Done.", "user: And now?"]);
});

test("a request of pi's adds up to its reported size, with the gap shown as pi's prompt", async () => {
  const recording = piRecording();
  const ids = [0, 1, 2, 3].map((turn) => recording.turn(turn, 100));
  recording.compact("## Goal\nLook at the parts.", ids[3] as string);
  recording.turn(4, 100);
  const { weft } = await stage();
  const args = ["context", "--session", recording.save(), "--request", "9"];
  const { parts, totalTokens, usage, requests } = JSON.parse((await weft([...args, "--json"])).stdout);
  expect(requests).toBe(10);
  expect(Math.abs(totalTokens - usage.cacheWrite - usage.input)).toBeLessThan(parts.length);
  expect(parts[0]).toMatchObject({ source: "pi's prompt and tools", reason: expect.stringContaining("gap") });
  expect(Math.abs(parts[0].tokens - PI_PROMPT)).toBeLessThan(100);
  expect(parts.map(({ source }) => source).filter((source) => source.startsWith("read"))).toEqual(["read part3.ts"]);
  expect((await weft(args)).stdout).toContain("Cache miss on");
  expect((await weft([...args, "--raw"])).stderr).toContain("pi did not save its prompt");
});

test("wrong usage names the remedy", async () => {
  const recording = piRecording();
  recording.turn(0, 5);
  const file = recording.save();
  const { weft } = await stage();
  for (const [args, remedy] of [
    [["--request", "1"], "Name one with --session"],
    [["--session", file, "--request", "3"], "this session made 2 requests"],
    [["--session", file, "--request", "0"], "a whole number above 0"],
    [["--diff", "--check"], "one at a time"],
    [["--html", "page.html", file], `--session ${file}`],
  ] as const) {
    const { code, stderr } = await weft(["context", ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(remedy)]);
  }
});

test("a miss is still seen after a request that was cancelled before it was counted", async () => {
  const recording = piRecording();
  recording.turn(0, 100);
  recording.prompt("Go on.");
  recording.cancel();
  recording.prompt("No, wait.");
  recording.loseCache();
  recording.answer("Waiting.");
  const { weft } = await stage();
  expect((await weft(["context", "--session", recording.save(), "--request", "last"])).stdout).toContain(
    "Cache miss on",
  );
});
