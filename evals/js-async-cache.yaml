files:
  cache.mjs: |
    export function cached(load) {
      const values = new Map();
      return async (key) => {
        if (!values.get(key)) values.set(key, await load(key));
        return values.get(key);
      };
    }
prompts:
  - >-
    cached() in cache.mjs calls load too often. Make it load each key once, even for calls that overlap and for falsy
    values. A load that fails, by throwing or by rejecting, must reject the call and be tried again by the next one.
check: node check.mjs
checkFiles:
  check.mjs: |
    import assert from "node:assert/strict";
    import { cached } from "./cache.mjs";
    let loads = 0;
    const zero = cached(async () => (loads++, 0));
    assert.deepEqual([...(await Promise.all([zero("a"), zero("a")])), await zero("a"), loads], [0, 0, 0, 1]);
    let tries = 0;
    const flaky = cached(() => {
      if (++tries === 1) throw new Error("thrown");
      return tries === 2 ? Promise.reject(new Error("rejected")) : "ok";
    });
    await assert.rejects(flaky("k"), /thrown/);
    await assert.rejects(flaky("k"), /rejected/);
    assert.equal(await flaky("k"), "ok");
solution: |
  cat > cache.mjs <<'JS'
  export function cached(load) {
    const values = new Map();
    return (key) => {
      if (!values.has(key)) {
        const value = (async () => load(key))();
        values.set(key, value);
        value.catch(() => values.delete(key));
      }
      return values.get(key);
    };
  }
  JS
tools: { expected: [read, edit|write] }
