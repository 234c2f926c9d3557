import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { saveTypedLine, typedLines } from "../../../src/app/prompt/typed-history.ts";
import { calls, startAgent } from "../../support/agent.ts";
import { put, scratch } from "../../support/scratch.ts";

const fileIn = (home) => join(home, ".weft/prompt-history", readdirSync(join(home, ".weft/prompt-history"))[0]);

test("lines last across sessions of one workspace, privately, and survive a damaged one", async () => {
  const { session, open, home, script, lastText } = await startAgent({}, { allowOutsideWorkspace: true });
  for (const line of ["first", "two\nlines", "first"]) saveTypedLine(session.runtime, line);
  appendFileSync(fileIn(home), '\n{"version":1,"te');
  saveTypedLine((await open()).runtime, "!last");
  expect(typedLines(session.runtime)).toEqual(["!last", "first", "two\nlines"]);
  expect(typedLines((await open({}, { workspace: scratch() })).runtime)).toEqual([]);
  expect(statSync(fileIn(home)).mode & 0o777).toBe(0o600);
  script(calls("read", { path: fileIn(home) }));
  await session.send("look");
  expect(lastText()).toContain("may hold credentials");
});

test("a model key is not kept", async () => {
  const key = "sk-a-long-key-0123456789abcdef";
  const { session } = await startAgent({}, { env: { HOME: scratch(), OPENAI_API_KEY: key } });
  saveTypedLine(session.runtime, `use ${key}`);
  expect(typedLines(session.runtime)).toEqual(["use [a model key, hidden by weft]"]);
});

test("the file is bounded, and keeps the newest lines", async () => {
  const { session, home } = await startAgent();
  const lines = Array.from({ length: 30 }, (_, n) => `${n} ${"长".repeat(20_000)}`);
  for (const line of lines) saveTypedLine(session.runtime, line);
  expect(statSync(fileIn(home)).size).toBeLessThanOrEqual(512 * 1024);
  expect(typedLines(session.runtime).slice(0, 4)).toEqual(lines.reverse().slice(0, 4));
});

test("a history that cannot be written gives a warning", async () => {
  const { session, home, events } = await startAgent();
  put(join(home, ".weft/prompt-history"), "a file in the way");
  saveTypedLine(session.runtime, "hello");
  expect(JSON.stringify(events)).toContain("The prompt history was not saved");
});
