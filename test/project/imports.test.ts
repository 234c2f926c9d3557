import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { expect, test } from "vitest";

const SOURCE = resolve("src");
const CORE = ["model", "log", "context", "loop"];
const ADAPTERS = ["providers", "tools", "sources", "permissions", "mcp"];

/** What each folder may import beside itself. */
const ALLOWED: Record<string, string[]> = {
  model: [],
  log: ["model"],
  context: ["model", "log"],
  loop: ["model", "log", "context"],
  host: ["model", "log"],
  ...Object.fromEntries(ADAPTERS.map((name) => [name, [...CORE, "host"]])),
  permissions: CORE,
  engine: [...CORE, "host"],
  testing: [...CORE, "host"],
  app: [...CORE, ...ADAPTERS, "host"],
  eval: [...CORE, ...ADAPTERS, "host", "app"],
  frontends: [...CORE, ...ADAPTERS, "app", "eval"],
  "index.ts": [...CORE, ...ADAPTERS, "app"],
  "cli.ts": ["model", "frontends"],
};
const PURE = ["model", "log", "context", "loop", "permissions"];

const folderOf = (path: string) => relative(SOURCE, path).split(sep)[0] as string;

const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => {
    const path = join(SOURCE, name);
    const text = readFileSync(path, "utf8");
    const imports = [...text.matchAll(/(?:\bfrom|\bimport) ?\(?\s*"([^"\n]+)"/g)].map((match) => match[1] as string);
    return { name, path, folder: folderOf(path), code: text.replace(/^\s*(\/\/|\/?\*).*$/gm, ""), imports };
  });

test("imports point towards the core, and adapters do not import one another", () => {
  const wrong = files.flatMap(({ name, path, folder, imports }) =>
    imports
      .filter((target) => target.startsWith(".") && target.endsWith(".ts"))
      .filter((target) => !(folder === "frontends" && target.endsWith("/host/paths.ts"))) // They show paths too.
      .map((target) => folderOf(resolve(dirname(path), target)))
      .filter((target) => target !== folder && !ALLOWED[folder]?.includes(target))
      .map((target) => `${name} imports ${target}`),
  );
  expect(files.length).toBeGreaterThan(100);
  expect(wrong).toEqual([]);
});

test("the pure folders have no I/O, clock or randomness", () => {
  const impure = files.filter(
    ({ folder, code, imports }) =>
      PURE.includes(folder) &&
      (imports.some((target) => target.startsWith("node:")) ||
        /Date\.now|new Date\(\)|Math\.random|performance\.now|setTimeout|\bprocess\.[a-z]/.test(code)),
  );
  expect(impure.map(({ name }) => name)).toEqual([]);
});

test("only the front ends print, exit or handle signals", () => {
  const loud = files.filter(
    ({ folder, code }) =>
      folder !== "frontends" &&
      folder !== "cli.ts" &&
      /\bconsole\.\w+\(|\bprocess\.(stdout|stderr|exit|exitCode|chdir)\b|\bprocess\.on\(/.test(code),
  );
  expect(loud.map(({ name }) => name)).toEqual([]);
});
