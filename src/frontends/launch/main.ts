#!/usr/bin/env node
import { homesOf } from "../../app/settings/homes.ts";
import { runCached } from "./code-cache.ts";

// This is dist/cli.js. It starts src/cli.ts, which the build has made into one script with all that it imports.

type Command = { run(argv: readonly string[]): Promise<void> };

const { createRequire } = process.getBuiltinModule("node:module");
const { fileURLToPath } = process.getBuiltinModule("node:url");

const url = new URL("command.js", import.meta.url);
const start: (require: NodeJS.Require, url: string) => Command = runCached(
  fileURLToPath(url),
  homesOf(process.env).weftHome,
);
await start(createRequire(url), url.href).run(process.argv.slice(2));
