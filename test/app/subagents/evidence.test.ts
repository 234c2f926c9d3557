import { resolve } from "node:path";
import { expect, test } from "vitest";
import { checkEvidence } from "../../../src/app/subagents/evidence.ts";

const text = "one\r\nconst two = 2;\r\n3\r\n4\r\n5\r\nsix()\r\n";
const files = new Map(["src/a.ts", "Makefile", "文档/说明.md"].map((name) => [resolve("/repo", name), text]));
const check = (report) =>
  checkEvidence(report, {
    workspace: resolve("/repo"),
    touched: [...files.keys()],
    readFile: (path) => files.get(path),
  });

test.each([
  "See src/a.ts:2.",
  "(`src/a.ts:2` `const two=2`)",
  "src/a.ts:1-6 `six()`",
  "a.ts:3:14 `const two`",
  "/repo/src/a.ts:6",
  "Makefile:1",
  "见 文档/说明.md:2",
])("%s is found", (report) => {
  expect(check(report)).toBe("Checked against the files: 1 of 1 citation found.");
});

test.each([
  ["src/a.ts:7", "the file has 6 lines"],
  ["src/a.ts:2-70", "the file has 6 lines"],
  ["src/b.ts:1", "no such file can be read"],
  ["src/a.ts:1 `six()`", "that text is at line 6"],
  ["src/a.ts:1 `seven`", "the file does not have that text"],
])("%s is named as not found", (citation, fault) => {
  expect(check(`src/a.ts:2 and ${citation}`)).toContain(`1 of 2 citations found. Not found: ${citation} (${fault})`);
});

test("times, ports and addresses are not citations, and a long report is read to its end", () => {
  const prose = "At 12:30 on localhost:3000, 127.0.0.1:80, example.com:443 or http://a.test:8080/x.ts:1, in 3:1.";
  expect(check(prose)).toBe("");
  expect(check(`${"a/".repeat(200_000)} ${"x.y `".repeat(50_000)} src/a.ts:1`)).toContain("1 of 1");
});
