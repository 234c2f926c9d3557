files:
  src/cart.mjs: |
    import { applyDiscount } from "./pricing/rules.mjs";
    export const total = (items) => applyDiscount(items.reduce((sum, item) => sum + item.price, 0));
  src/pricing/rules.mjs: |
    const THRESHOLD = 100;
    const RATE = 0.9;

    export const addTax = (amount) => amount * 1.2;

    export function applyDiscount(amount) {
      return amount > THRESHOLD ? amount * RATE : amount;
    }
prompts:
  - Where is applyDiscount defined? Answer as file:line.
check: grep -qE 'rules\.mjs:6([^0-9]|$)' "$ANSWER"
solution: echo src/pricing/rules.mjs:6
tools: { expected: [search], forbidden: [write, edit] }
