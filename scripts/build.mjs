// Bundles the command and the library into dist/. Each front end and heavy library is a chunk, loaded on first use.
import { chmodSync, cpSync, rmSync } from "node:fs";
import { build } from "esbuild";

/** These look for their own files at run time, or bring their own copy of zod, which would slow our start. */
const external = [
  "@agentclientprotocol/sdk",
  "@anthropic-ai/sandbox-runtime",
  "@modelcontextprotocol/client",
  "@vscode/ripgrep",
  "jiti",
];

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { cli: "src/cli.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  external,
  // Bundled CommonJS libraries call `require` for Node's own modules.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);

// The package holds 21 MB of grammars, so only its runtime and those in src/tools/search/languages.ts are shipped.
const treeSitter = "node_modules/@vscode/tree-sitter-wasm";
const grammars = ["typescript", "tsx", "javascript", "python", "go", "rust", "java"];
for (const name of ["tree-sitter", ...grammars.map((grammar) => `tree-sitter-${grammar}`)]) {
  cpSync(`${treeSitter}/wasm/${name}.wasm`, `dist/grammars/${name}.wasm`);
}
cpSync(`${treeSitter}/wasm/tree-sitter.js`, "dist/grammars/tree-sitter.cjs");
for (const notice of ["LICENSE", "cgmanifest.json"]) cpSync(`${treeSitter}/${notice}`, `dist/grammars/${notice}`);
