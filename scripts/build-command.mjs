// Builds the command: its launcher, its scripts, and the parts that few runs need.
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { buildScripts } from "./build-scripts.mjs";

/** Large and seldom needed, so each is a file of its own in dist/parts/, which a start need not read. */
const LARGE =
  /^(iconv-lite|oauth4webapi|yaml|unbash|diff|fzstd|smol-toml|picomatch|jsonc-parser|@cfworker\/json-schema|https?-proxy-agent)$/;

/** Each names what is used of one cloud's libraries, and is a part that the library loads too. */
export const CLOUD_SDK = /\/(aws|azure|google)-sdk\.ts$/;

/** On Node 20, AWS's libraries would print over the screen that their later versions need Node 22. */
const QUIET_AWS = { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' };

/** In a script, `import()` of what is not bundled becomes `require()`. A part keeps the real thing. */
const NEEDS_IMPORT = "src/providers/embedded/library.ts";

/** Returns esbuild's results, which name every file that was bundled. */
export async function buildCommand(options) {
  const compact = { ...options, minifyWhitespace: true, minifySyntax: true, legalComments: "none" };
  const chunks = mkdtempSync(join(tmpdir(), "weft-chunks-"));
  const parts = { jschardet: "jschardet" };
  const setApart = (name, entry) => {
    parts[name] = entry;
    return { path: `./parts/${name}.cjs`, external: true };
  };
  const apart = {
    name: "apart",
    setup({ onResolve }) {
      onResolve({ filter: LARGE }, ({ path }) => setApart(basename(path), path));
      onResolve({ filter: CLOUD_SDK }, ({ path, resolveDir }) =>
        setApart(basename(path, ".ts"), join(resolveDir, path)),
      );
      onResolve({ filter: /\/library\.ts$/ }, ({ path, resolveDir }) =>
        join(resolveDir, path) === join(process.cwd(), NEEDS_IMPORT) ? setApart("llama", NEEDS_IMPORT) : undefined,
      );
    },
  };
  try {
    // In one pass esbuild would keep all of zod, as it drops little from modules that it has to make lazy.
    const shaken = await build({
      ...options,
      entryPoints: ["src/cli.ts"],
      outdir: chunks,
      format: "esm",
      splitting: true,
      plugins: [apart],
    });
    const [apartBuild] = await Promise.all([
      build({
        ...compact,
        entryPoints: parts,
        outdir: "dist/parts",
        outExtension: { ".js": ".cjs" },
        format: "cjs",
        define: QUIET_AWS,
      }),
      buildScripts(chunks, shaken.metafile.outputs, compact),
      build({
        ...options,
        entryPoints: ["src/frontends/launch/main.ts"],
        outfile: "dist/cli.cjs",
        format: "cjs",
        // Only code that the launcher does not use has it.
        logOverride: { "empty-import-meta": "silent" },
      }),
    ]);
    // Version 0.1 had the command at this path, which editors' settings and links may still name.
    writeFileSync("dist/cli.js", '#!/usr/bin/env node\nimport "./cli.cjs";\n');
    for (const path of ["dist/cli.cjs", "dist/cli.js"]) chmodSync(path, 0o755);
    return [shaken, apartBuild];
  } finally {
    rmSync(chunks, { recursive: true });
  }
}
