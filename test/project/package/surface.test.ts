import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { declarations } from "../../../scripts/declarations.mjs";

test("the entry points export these values, and no others", async () => {
  const names = async (entry) => Object.keys(await import(`../../../dist/${entry}.js`)).sort();
  expect(await names("index")).toEqual(["UsageError", "createAgent", "defineTool", "fileStore"]);
  expect(await names("context")).toEqual(["UsageError", "createContext"]);
  expect(await names("testing")).toEqual(["memoryStore", "scriptedProvider"]);
});

test("types/ is what the source declares: if a change is meant and breaks no user, run npm run types", () => {
  for (const [name, text] of Object.entries(declarations())) {
    expect(text, name).toBe(readFileSync(new URL(`../../../types/${name}`, import.meta.url), "utf8"));
  }
});
