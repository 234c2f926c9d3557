prompts:
  - Create the file double.mjs. It exports a function named double that returns its argument times two.
check: node check.mjs
checkFiles:
  check.mjs: |
    import assert from "node:assert/strict";
    import { double } from "./double.mjs";
    assert.deepEqual([double(4), double(-1.5)], [8, -3]);
solution: echo 'export const double = (n) => n * 2;' > double.mjs
tools: { expected: [write] }
