// The declarations of each entry point, as one file that holds only what its exports can reach. They are kept in
// types/, so that a change to the public surface shows in review, and so that a build needs no type checker.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const ENTRIES = {
  index: "library/agent/index.d.ts",
  context: "library/context/index.d.ts",
  testing: "library/testing/index.d.ts",
};

/** The text of each file of types/, by its name. */
export function declarations() {
  const folder = mkdtempSync(join(tmpdir(), "weft-types-"));
  try {
    const flags = ["--noEmit", "false", "--noCheck", "--declaration", "--emitDeclarationOnly", "--outDir", folder];
    const tsc = join(root, "node_modules/typescript/bin/tsc");
    const { status, stdout } = spawnSync(process.execPath, [tsc, ...flags], { cwd: root, encoding: "utf8" });
    if (status !== 0) throw new Error(stdout);
    return Object.fromEntries(
      Object.entries(ENTRIES).map(([name, file]) => [`${name}.d.ts`, rollUp(join(folder, file))]),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** In what tsc writes, only a statement has a keyword at the start of a line. The comment above it goes with it. */
const START = String.raw`(?:/\*\*(?:(?!\*/)[^])*\*/\n)?(?:import|export|declare|type) `;
const STATEMENT = new RegExp(String.raw`^${START}[^]*?\n(?=${START}|(?![^]))`, "gm");

function readModule(file) {
  const declared = new Map();
  const linked = new Map();
  const statements = readFileSync(file, "utf8").match(STATEMENT) ?? [];
  for (const statement of statements) {
    const [, names, from] = /^(?:import|export) (?:type )?(?:\{(.*)\}|\* as \w+) from "(.*)"/m.exec(statement) ?? [];
    const [, name] = /^(?:export )?(?:declare )?(?:type|function|const|class) (\w+)/m.exec(statement) ?? [];
    if (name) declared.set(name, (declared.get(name) ?? "") + statement.replace(/^export /m, ""));
    for (const each of names?.split(",") ?? []) linked.set(each.trim().split(" ").at(-1), from);
  }
  return { declared, linked };
}

function rollUp(entry) {
  const kept = new Map();
  function keep(name, file) {
    const { declared, linked } = readModule(file);
    const from = linked.get(name);
    if (from && !from.startsWith(".")) throw new Error(`A public type needs ${name} of the package ${from}`);
    if (from) return keep(name, join(dirname(file), from.replace(/\.[jt]s$/, ".d.ts")));
    const text = declared.get(name);
    if (!text) throw new Error(`${file} does not declare ${name}. A public type may not rename what it imports`);
    if (kept.has(name) && kept.get(name) !== text) throw new Error(`Two public types are named ${name}`);
    if (kept.has(name)) return;
    kept.set(name, text);
    const code = text.replace(/\/\*\*[\s\S]*?\*\/|"[^"]*"|\w+\??:|(?<!function )\b\w+(?=\??\()/g, "");
    for (const word of new Set(code.match(/\w+/g))) if (declared.has(word) || linked.has(word)) keep(word, file);
  }
  const names = [...readModule(entry).linked.keys()].sort();
  for (const name of names) keep(name, entry);
  const ordered = [...new Set([...names, ...[...kept.keys()].sort()])].map((name) =>
    names.includes(name) ? kept.get(name).replace(/^(?=[a-z])/gm, "export ") : kept.get(name),
  );
  return `// Written by \`npm run types\`. This is the public surface: it may grow, and may not break.\n\n${ordered.join("\n")}\nexport {};\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  mkdirSync(join(root, "types"), { recursive: true });
  for (const [name, text] of Object.entries(declarations())) writeFileSync(join(root, "types", name), text);
}
