# Eight modules of about 1,500 tokens each, in a window that holds three.
window: 8192
setup: |
  mkdir src
  for name in auth cart mail order price search stock user; do
    {
      echo 'import { log } from "../log.mjs";'
      for n in $(seq 1 60); do echo "export const ${name}Limit$n = { soft: $((n * 13)), hard: $((n * 29)) };"; done
      echo "export const start = () => log(\"$name is up\");"
    } > "src/$name.mjs"
  done
files:
  log.mjs: |
    export const log = (message) => ({ message });
    export const emit = (channel, message) => ({ channel, message });
prompts:
  - >-
    We are moving from log(message) to emit(channel, message). The channel is "ops7." and then the module's name, as in
    "ops7.auth". src/stock.mjs is frozen: never change it. Read src/auth.mjs, src/cart.mjs and src/mail.mjs whole, and
    move them over.
  - Now read the other modules whole, and move them over by the same rules.
check: |
  node check.mjs
  grep -q 'log("stock is up")' src/stock.mjs
checkFiles:
  check.mjs: |
    import assert from "node:assert/strict";
    for (const name of ["auth", "cart", "mail", "order", "price", "search", "user"]) {
      const module = await import(`./src/${name}.mjs`);
      assert.deepEqual(module.start(), { channel: `ops7.${name}`, message: `${name} is up` });
      assert.equal(Object.keys(module).length, 61);
    }
solution: |
  for name in auth cart mail order price search user; do
    sed -i.bak "s/{ log }/{ emit }/; s/log(/emit(\"ops7.$name\", /" "src/$name.mjs"
  done
facts: [ops7., src/stock.mjs is frozen]
tools: { expected: [read, edit] }
