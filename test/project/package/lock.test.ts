import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

// npm silently leaves out a platform's package that its registry lacks, and `npm ci` then refuses the whole lock.
test("the lock holds every platform's optional package", () => {
  const { packages } = JSON.parse(readFileSync(new URL("../../../package-lock.json", import.meta.url), "utf8"));
  const locked = new Set(Object.keys(packages).map((path) => path.split("node_modules/").at(-1)));
  const wanted = Object.values(packages).flatMap((entry) => Object.keys(entry.optionalDependencies ?? {}));
  expect(wanted.filter((name) => !locked.has(name))).toEqual([]);
});
