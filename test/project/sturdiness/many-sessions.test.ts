import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { isRunning } from "../../support/processes.ts";
import { scratch } from "../../support/scratch.ts";

const PROGRAM = fileURLToPath(new URL("many-sessions.mjs", import.meta.url));

test("100 sessions run at once with no crosstalk, and leave no handle, child or lock", async () => {
  const [cwd, HOME] = [scratch(), scratch()];
  const env = { PATH: process.env.PATH, HOME };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [PROGRAM], { cwd, env });
  const { seen, open, globalsChanged } = JSON.parse(stdout);
  expect({ stderr, open, globalsChanged, sessions: seen.length }).toEqual({
    stderr: "",
    open: [],
    globalsChanged: false,
    sessions: 100,
  });
  for (const [n, { tags, file, stop }] of seen.entries()) {
    const saved = [...new Set(readFileSync(file, "utf8").match(/tag\d+x/g))];
    expect({ tags, saved, stop }).toEqual({ tags: [`tag${n}x`], saved: [`tag${n}x`], stop: "answered" });
    expect(isRunning(Number(readFileSync(join(cwd, `tag${n}x.pid`), "utf8")))).toBe(false);
  }
  expect(readdirSync(dirname(seen[0].file)).filter((name) => !name.endsWith(".jsonl"))).toEqual([]);
});
