#!/usr/bin/env node
import { homesOf } from "../../app/settings/homes.ts";
import { runCached } from "./code-cache.ts";

// This is dist/cli.cjs. It starts src/cli.ts, which scripts/build-scripts.mjs has made into a few scripts.
// It is CommonJS because Node's loader of ES modules would add about 4 ms to every start.

type Command = { run(argv: readonly string[]): Promise<void> };
type Chunks = Record<string, () => unknown>;

const { join } = process.getBuiltinModule("node:path");
const { pathToFileURL } = process.getBuiltinModule("node:url");
const { weftHome } = homesOf(process.env);
const scripts: Record<string, Chunks> = {};

/** The scripts' `require`. An id such as `command#cli.js` names a chunk in a script, which is loaded at its first use. */
function load(id: string): unknown {
  const [, name, chunk] = /^(\w+)#(.+)/.exec(id) ?? [];
  // A start asks for Node's own modules hundreds of times, and `require` is the slower way to get them.
  if (!name || !chunk) return process.getBuiltinModule(id) ?? require(id);
  const path = join(__dirname, `${name}.js`);
  scripts[name] ??= runCached(path, weftHome)(load, pathToFileURL(path).href);
  const exportsOf = scripts[name]?.[chunk];
  // A chunk is named by its content, so the scripts of two builds do not fit together.
  if (!exportsOf) throw new Error("The command was updated while it was running. Start it again with weft -c");
  return exportsOf();
}

// Node exits when nothing is left to wait for, even if `run` has not finished. That must not look like success.
process.exitCode = 1;
void (load("command#cli.js") as Command).run(process.argv.slice(2));
