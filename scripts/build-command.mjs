// Builds the command as one script, since loading a hundred modules takes longer than all that they do at the start.
// A module that is loaded by `await import()` is in the script too, and still runs only when it is asked for.
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { build } from "esbuild";

/** Large and seldom needed, so each is a file of its own in dist/parts/, which a start need not read. */
const LARGE =
  /^(iconv-lite|oauth4webapi|yaml|unbash|diff|fzstd|smol-toml|picomatch|jsonc-parser|@cfworker\/json-schema|https?-proxy-agent)$/;

/** Each names what is used of one cloud's libraries, and is a part that the library loads too. */
export const CLOUD_SDK = /\/(aws|azure|google)-sdk\.ts$/;

/** On Node 20, AWS's libraries would print over the screen that their later versions need Node 22. */
const QUIET_AWS = { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' };

/** In the script, `import()` of what is not bundled becomes `require()`. A part keeps the real thing. */
const NEEDS_IMPORT = "src/providers/embedded/library.ts";

/** Returns esbuild's results, which name every file that was bundled. */
export async function buildCommand(options) {
  const compact = { ...options, minifyWhitespace: true, minifySyntax: true, legalComments: "none" };
  const chunks = mkdtempSync(join(tmpdir(), "weft-chunks-"));
  const parts = {};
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
      outExtension: { ".js": ".mjs" },
      format: "esm",
      splitting: true,
      plugins: [apart],
    });
    const [script, ...others] = await Promise.all([
      build({
        ...compact,
        entryPoints: [join(chunks, "cli.mjs")],
        write: false,
        format: "iife",
        globalName: "command",
        external: [...options.external, "./parts/*"],
        supported: { "dynamic-import": false, "template-literal": false },
        define: { "import.meta.url": "commandUrl" },
        banner: { js: '(function (require, commandUrl) { "use strict";' },
        footer: { js: "return command; })" },
      }),
      build({
        ...compact,
        entryPoints: parts,
        outdir: "dist/parts",
        outExtension: { ".js": ".cjs" },
        format: "cjs",
        define: QUIET_AWS,
      }),
      build({ ...options, entryPoints: { cli: "src/frontends/launch/main.ts" }, outdir: "dist", format: "esm" }),
    ]);
    writeFileSync("dist/command.js", ascii(script.outputFiles[0].text));
    chmodSync("dist/cli.js", 0o755);
    return [shaken, ...others];
  } finally {
    rmSync(chunks, { recursive: true });
  }
}

/**
 * One other character would make V8 hold the whole script in two bytes a character. With no raw templates left, esbuild
 * writes such characters only in regular expressions, where an escape means the same.
 */
function ascii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
