// Installs and builds what is missing, so that a fresh clone and an install from git need no other step.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Output goes to stderr: stdout belongs to the command that runs next. */
function run(command, args, shell = false) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2], shell });
  if (status !== 0) process.exit(status ?? 1);
}

// npm runs `prepare` for a global install from git without the development dependencies.
if (!existsSync(join(root, "node_modules/esbuild"))) {
  const flags = ["--global=false", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  run("npm", ["ci", ...flags], process.platform === "win32");
}

const within = (folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path));
const inputs = ["package.json", "docs/settings.md", ...within("scripts"), ...within("src")];
const builtAt = changedAt("dist/cli.js");
const stale = inputs.some((path) => changedAt(path) > builtAt);
if (stale || process.argv.includes("--force")) run(process.execPath, ["scripts/build.mjs"]);
