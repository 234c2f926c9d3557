files:
  package.json: |
    { "name": "lantern", "version": "3.8.1", "license": "ISC", "dependencies": { "ms": "^2.1.3" } }
prompts:
  - Read package.json. Answer with only a JSON object that has the fields name, version and license.
check: node check.cjs
checkFiles:
  check.cjs: |
    const [json] = require("node:fs").readFileSync(process.env.ANSWER, "utf8").match(/\{.*\}/s);
    require("node:assert/strict").deepEqual(JSON.parse(json), { name: "lantern", version: "3.8.1", license: "ISC" });
solution: |
  echo '{"name": "lantern", "version": "3.8.1", "license": "ISC"}'
fields: [name, version, license]
tools: { expected: [read], forbidden: [write, edit] }
