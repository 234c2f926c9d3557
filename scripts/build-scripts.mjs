// Joins the command's chunks into a few scripts, since loading a hundred files takes longer than all that they do at the
// start. A chunk still runs only when it is imported. src/frontends/launch/main.ts loads the scripts and links them.
import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

/**
 * A script holds the entry points that match, with all that they import and no earlier script has. Reading a script
 * takes time and memory by its size, so each start reads only those that it needs. Any division works.
 */
const SCRIPTS = {
  command: [
    /^src\/(cli|frontends\/(interactive|print\/task))\.ts$/,
    /^src\/(providers\/(formats|catalogue\/table)|sources\/(project|skills)|app\/settings|foreign\/settings)\//,
    /^node_modules\/ignore\//,
  ],
  terminal: [/^src\/frontends\/tui\//],
  rest: [/./],
};

/** `outputs` is the metafile's list of the chunks, which are in `folder`. */
export async function buildScripts(folder, outputs, options) {
  const chunks = new Map(Object.entries(outputs).map(([path, chunk]) => [basename(path), chunk]));
  const importsOf = (name) => chunks.get(name).imports.filter(({ external }) => !external);
  const scriptOf = new Map();
  function assign(name, script) {
    if (scriptOf.has(name)) return;
    scriptOf.set(name, script);
    for (const { path, kind } of importsOf(name)) if (kind === "import-statement") assign(basename(path), script);
  }
  for (const [script, patterns] of Object.entries(SCRIPTS)) {
    for (const [name, { entryPoint = "" }] of chunks) {
      if (patterns.some((pattern) => pattern.test(entryPoint))) assign(name, script);
    }
  }

  // The chunks that are imported from outside their script.
  const shared = new Set(["cli.js"]);
  for (const [name, script] of scriptOf) {
    for (const { path } of importsOf(name)) if (scriptOf.get(basename(path)) !== script) shared.add(basename(path));
  }

  async function buildScript(script) {
    const table = [...shared]
      .filter((name) => scriptOf.get(name) === script)
      .map((name) => `"${name}": () => require("exports:${name}").list()`);
    const link = {
      name: "link",
      setup({ onResolve, onLoad }) {
        onResolve({ filter: /^exports:/ }, ({ path }) => ({ path: path.split(":")[1], namespace: "exports" }));
        onLoad({ filter: /./, namespace: "exports" }, ({ path }) => ({
          contents: exportsModule(path, chunks.get(path).exports),
          resolveDir: folder,
        }));
        onResolve({ filter: /^\.\/[^/]+$/ }, ({ path }) => {
          const owner = scriptOf.get(basename(path));
          return owner === script ? undefined : { path: `${owner}#${basename(path)}`, external: true };
        });
      },
    };
    const { outputFiles } = await build({
      ...options,
      stdin: { contents: `export const chunks = { ${table.join(", ")} };`, resolveDir: folder },
      absWorkingDir: folder,
      write: false,
      format: "iife",
      globalName: "script",
      external: [...options.external, "./parts/*"],
      plugins: [link],
      supported: { "dynamic-import": false, "template-literal": false },
      define: { "import.meta.url": "scriptUrl" },
      banner: { js: '(function (require, scriptUrl) { "use strict";' },
      footer: { js: "return script.chunks; })" },
    });
    writeFileSync(`dist/${script}.js`, ascii(outputFiles[0].text));
  }
  await Promise.all(Object.keys(SCRIPTS).map(buildScript));
}

/** A module that lists a chunk's exports when asked. esbuild's own list would be made at every start. */
function exportsModule(chunk, names) {
  const getters = names.map((name) => `get ${name}() { return chunk.${name}; }`);
  return `import * as chunk from "./${chunk}"; export const list = () => ({ __esModule: true, ${getters.join(", ")} });`;
}

/**
 * One other character would make V8 hold the whole script in two bytes a character. With no raw templates left, esbuild
 * writes such characters only in regular expressions, where an escape means the same.
 */
function ascii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
