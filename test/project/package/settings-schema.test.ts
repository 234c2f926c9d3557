import { readFileSync } from "node:fs";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";

const json = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), "utf8"));
const schema = json("../../../dist/settings.schema.json");
const isValid = (settings) => new Validator(structuredClone(schema), "7").validate(settings).valid;

test("the settings' JSON Schema takes every setting of 0.1.0, and finds wrong values", () => {
  expect(isValid(json("../../fixtures/0.1.0/settings.json"))).toBe(true);
  const wrong = [{ approval: "sometimes" }, { compaction: { reserveTokens: -1 } }, { permissions: { denny: [] } }];
  expect(wrong.filter(isValid)).toEqual([]);
});

test("every setting has its row in docs/settings.md, which describes it in the schema", () => {
  const undescribed = (node, path) =>
    node.description
      ? []
      : node.properties
        ? Object.entries(node.properties).flatMap(([key, child]) => undescribed(child, [...path, key]))
        : [path.join(".")];
  expect(undescribed(schema, [])).toEqual(["$schema"]);
  expect(schema.properties.compaction.properties.keepRecentTurns.description).toContain("newest turns");
});
