// Bundles the command and the library into dist/. Each front end and heavy library is a chunk, loaded on first use.
import { chmodSync, rmSync } from "node:fs";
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
