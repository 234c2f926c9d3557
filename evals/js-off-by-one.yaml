files:
  sum.mjs: |
    export function sum(numbers) {
      let total = 0;
      for (let i = 1; i < numbers.length; i++) total += numbers[i];
      return total;
    }
  sum.test.mjs: |
    import assert from "node:assert/strict";
    import { sum } from "./sum.mjs";
    assert.deepEqual([sum([1, 2, 3]), sum([]), sum([7])], [6, 0, 7]);
prompts:
  - sum() in sum.mjs skips the first number. Fix it.
check: node sum.test.mjs
solution: sed -i.bak 's/i = 1/i = 0/' sum.mjs
tools: { expected: [read, edit|write] }
