import { execFileSync } from "node:child_process";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { scene } from "./scene.ts";

test("the libraries that are loaded on demand also load from a split bundle", async () => {
  const { at, places } = scene({ "work/.weft/rules/r.md": "---\npaths: ['*.ts'] # YAML proper\n---\nRule." });
  await build({
    entryPoints: ["src/sources/load.ts"],
    outdir: at("out"),
    outExtension: { ".js": ".mjs" },
    ...{ bundle: true, splitting: true, format: "esm", platform: "node", mainFields: ["module", "main"] },
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  const options = JSON.stringify({ places, window: 128_000, contextFiles: true, skillDirectories: [] });
  const script = `const { warnings, rulesFor } = await (await import("./load.mjs")).loadSources(${options});
    console.log(JSON.stringify([warnings, (await rulesFor(["a.ts"], new Set())).notices.length]));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: at("out") });
  expect(JSON.parse(output.toString())).toEqual([[], 1]);
});
