import { expect, test } from "vitest";
import { declaredNames } from "../../../src/context/rebuild/names.ts";

test("a sentence that starts with a keyword declares nothing", () => {
  const prose = [
    "    class will be used for each item.",
    "    type might change (see below)",
    "    function returns, and then",
    "let the caller decide",
    "    interface instead.",
  ];
  const code = ["type id string", "class shop extends Base {", "def total(a):", "function go (a) {", "const rate = 2"];
  expect(declaredNames([...prose, ...code].join("\n"), 60)).toEqual(["id", "shop", "total", "go", "rate"]);
});
