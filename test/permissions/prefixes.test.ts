import fc from "fast-check";
import { expect, test } from "vitest";
import { prefixesOf, widenedTo } from "../../src/permissions/prefixes.ts";
import { parseRule } from "../../src/permissions/rules.ts";
import { judge, verdict } from "./situation.ts";

const confinement = "none";

test.each([
  ["pytest tests/a.py -k one", "pytest -x", "python3 -c 1"],
  [".venv/bin/python -m pytest -q a.py", ".venv/bin/python -m pytest b.py", ".venv/bin/python -m pip install x"],
  ["npx vitest run test/a", "npx vitest --coverage", "npx other"],
  ["npm test -- a", "npm test -- b", "npm install"],
])("always for `%s` covers `%s`, and not `%s`", (asked, covered, other) => {
  const allow = judge(asked, { confinement }).always;
  expect([covered, other].map((command) => verdict(command, { confinement, allow }))).toEqual(["allow", "ask"]);
});

test("a chosen prefix widens only the rules that start with its words", () => {
  const { always } = judge("git push origin main && make -j4 all", { confinement });
  expect(prefixesOf(always)).toEqual(
    "git push origin main,git push origin,git push,git,make -j4 all,make -j4,make".split(","),
  );
  expect(widenedTo("git push", always)).toEqual(["bash(git push *)", "bash(make -j4 all)"]);
  for (const prefix of [undefined, "", "gi", "rm", "*"]) expect(widenedTo(prefix, always)).toEqual(always);
  expect(widenedTo("docker", ["unsandboxed(docker ps)", "read(docker)"])).toEqual([
    "unsandboxed(docker *)",
    "read(docker)",
  ]);
});

test("every prefix on offer gives rules that can be read back, and that allow the command", () => {
  const words = fc.array(fc.constantFrom("a", "'|'", "'&&'", "'*'", "')'", "b:", "-x", "'c d'"), { maxLength: 8 });
  fc.assert(
    fc.property(words, (args) => {
      const command = ["tool", ...args].join(" ");
      const { always } = judge(command, { confinement });
      for (const allow of prefixesOf(always).map((prefix) => widenedTo(prefix, always))) {
        expect(allow.map(parseRule).filter((rule) => "problem" in rule)).toEqual([]);
        expect(verdict(command, { confinement, allow })).toBe("allow");
      }
    }),
  );
});
