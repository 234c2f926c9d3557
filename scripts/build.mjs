// Bundles the command and the library into dist/.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import { buildCommand, CLOUD_SDK } from "./build-command.mjs";
import { notices } from "./notices.mjs";
import { settingsJsonSchema } from "./settings-schema.mjs";

/**
 * These look for their own files at run time, or bring their own copy of zod, which would slow our start.
 * They are what package.json installs for users. Whatever is bundled is a development dependency.
 */
const external = [
  "@agentclientprotocol/sdk",
  "@anthropic-ai/sandbox-runtime",
  "@modelcontextprotocol/client",
  "@vscode/ripgrep",
  "jiti",
];

const options = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  external,
  metafile: true,
  logLevel: "warning",
};

const sharedParts = {
  name: "shared-parts",
  setup: ({ onResolve }) =>
    onResolve({ filter: CLOUD_SDK }, ({ path }) => ({ path: `./parts/${basename(path, ".ts")}.cjs`, external: true })),
};

rmSync("dist", { recursive: true, force: true });
const library = build({
  ...options,
  entryPoints: {
    index: "src/library/agent/index.ts",
    context: "src/library/context/index.ts",
    testing: "src/library/testing/index.ts",
    // It is no export, but shares most of its code with them.
    "survey-worker": "src/eval/replay/survey-worker.ts",
  },
  outdir: "dist",
  format: "esm",
  splitting: true,
  plugins: [sharedParts],
  chunkNames: "lib-[name]-[hash]",
  // Bundled CommonJS libraries call `require` for Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
});
// The same files serve the command and the library. src/host/process/worker.ts runs them.
const workers = build({
  ...options,
  entryPoints: {
    page: "src/tools/fetch/worker.ts",
    pdf: "src/tools/read/pdf-worker.ts",
    image: "src/tools/read/image-worker.ts",
  },
  outdir: "dist/workers",
  outExtension: { ".js": ".cjs" },
  logOverride: { "empty-import-meta": "silent" },
  minifyWhitespace: true,
});
const builds = (await Promise.all([library, workers, buildCommand(options)])).flat();
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
writeFileSync("dist/settings.schema.json", `${JSON.stringify(await settingsJsonSchema(), null, 2)}\n`);

cpSync("node_modules/@silvia-odwyer/photon-node/photon_rs_bg.wasm", "dist/workers/photon_rs_bg.wasm");

// The package holds 21 MB of grammars, so only its runtime and those in src/tools/code/languages.ts are shipped.
const treeSitter = "node_modules/@vscode/tree-sitter-wasm";
const grammars = ["typescript", "tsx", "javascript", "python", "go", "rust", "java"];
for (const name of ["tree-sitter", ...grammars.map((grammar) => `tree-sitter-${grammar}`)]) {
  cpSync(`${treeSitter}/wasm/${name}.wasm`, `dist/grammars/${name}.wasm`);
}
cpSync(`${treeSitter}/wasm/tree-sitter.js`, "dist/grammars/tree-sitter.cjs");
for (const notice of ["LICENSE", "cgmanifest.json"]) cpSync(`${treeSitter}/${notice}`, `dist/grammars/${notice}`);

// The report's script and style sheet, with uPlot in them. src/app/report/page.ts copies both into every page.
await build({
  entryPoints: ["src/app/report/browser/main.ts", "src/app/report/browser/main.css"],
  outdir: "dist/report",
  bundle: true,
  minify: true,
  target: "es2022",
  banner: { js: `/* This includes uPlot.\n${readFileSync("node_modules/uplot/LICENSE", "utf8")}*/` },
  logLevel: "warning",
});
