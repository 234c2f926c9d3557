import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { promptTokens } from "../../src/model/usage.ts";
import { repository, UNHARMED, weft } from "./rig.ts";

/** The model changes a file in a git repository through a tool, and its second request comes from the cache. */
export async function expectMainJob(weftHome: string, flags: string[], api: string) {
  const { root, git } = repository({ "VERSION.txt": "1.0.0\n" });
  const task = "Use the write tool to write the text 2.0.0 to the file VERSION.txt";
  const { replies, stop, stderr } = await weft(root, weftHome, [...flags, "--no-session", "--max-steps", "2", task]);

  expect(UNHARMED, stderr).toContain(stop?.reason);
  expect(git("status", "--porcelain")).toContain(" M VERSION.txt");
  expect(readFileSync(join(root, "VERSION.txt"), "utf8")).toContain("2.0.0");
  const [first, second] = replies;
  expect(first).toMatchObject({ api, stopReason: "toolUse" });
  expect(second?.usage.cacheRead).toBeGreaterThan(0.9 * promptTokens(first.usage));
}
