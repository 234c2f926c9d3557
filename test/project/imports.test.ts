import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { expect, test } from "vitest";

const SOURCE = resolve("src");
const BASE = ["text", "parse"];
const CORE = [...BASE, "model", "log", "context", "loop", "report"];
const ADAPTERS = ["providers", "tools", "sources", "permissions", "mcp", "foreign"];
const APP = [...CORE, ...ADAPTERS, "app"];

/** What each folder may import beside itself. */
const ALLOWED: Record<string, string[]> = {
  text: [],
  parse: ["text"],
  model: BASE,
  log: [...BASE, "model"],
  context: [...BASE, "model", "log"],
  loop: [...BASE, "model", "log", "context"],
  report: [...BASE, "model", "log", "context"],
  host: [...BASE, "model", "log"],
  ...Object.fromEntries(ADAPTERS.map((name) => [name, [...CORE, "host"]])),
  permissions: CORE,
  app: [...APP, "host"],
  library: [...APP, "host"],
  eval: [...APP, "host"],
  frontends: [...APP, "eval"],
  "cli.ts": [...BASE, "frontends"],
};
/** The front ends show paths and wait for work, and do nothing else to the machine themselves. */
const HOST_FOR_FRONTENDS = /\/host\/(paths|async)\.ts$/;
const PURE = [...CORE, "permissions"];

const folderOf = (path: string) => relative(SOURCE, path).split(sep)[0] as string;

const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => {
    const path = join(SOURCE, name);
    const text = readFileSync(path, "utf8");
    const imports = [...text.matchAll(/(?:\bfrom|\bimport) ?\(?\s*"([^"\n]+)"/g)].map((match) => match[1] as string);
    const targets = imports
      .filter((target) => /^\..*\.ts$/.test(target))
      .map((target) => resolve(dirname(path), target));
    return { name, path, targets, folder: folderOf(path), code: text.replace(/^\s*(\/\/|\/?\*).*$/gm, ""), imports };
  });

test("imports point towards the core, and adapters do not import one another", () => {
  const wrong = files.flatMap(({ name, path, folder, imports }) =>
    imports
      .filter((target) => target.startsWith(".") && target.endsWith(".ts"))
      .filter((target) => !(folder === "frontends" && HOST_FOR_FRONTENDS.test(target)))
      .map((target) => folderOf(resolve(dirname(path), target)))
      .filter((target) => target !== folder && !ALLOWED[folder]?.includes(target))
      .map((target) => `${name} imports ${target}`),
  );
  expect(files.length).toBeGreaterThan(100);
  expect(wrong).toEqual([]);
});

test("no files import each other in a circle, not even for types", () => {
  const targetsOf = new Map(files.map(({ path, targets }) => [path, targets]));
  const done = new Set<string>();
  const circles: string[] = [];
  function visit(path: string, trail: string[]) {
    if (trail.includes(path))
      circles.push([...trail.slice(trail.indexOf(path)), path].map((each) => relative(SOURCE, each)).join(" → "));
    else if (!done.has(path)) for (const target of targetsOf.get(path) ?? []) visit(target, [...trail, path]);
    done.add(path);
  }
  for (const { path } of files) visit(path, []);
  expect(circles).toEqual([]);
});

test("in app/, only the host and the commands know the session", () => {
  const session = join(SOURCE, "app", "session", "session.ts");
  const below = files.filter(
    ({ name, folder, targets }) => folder === "app" && targets.includes(session) && !name.includes("commands"),
  );
  expect(below.map(({ name }) => name)).toEqual([join("app", "session", "host.ts")]);
});

test("no two exported types share a name, and no folder holds more than 15 files", () => {
  const names = files.flatMap(({ code }) =>
    [...code.matchAll(/^export (?:type|class) (\w+)/gm)].map((match) => match[1]),
  );
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
  const folders = files.map(({ name }) => dirname(name));
  expect([...new Set(folders)].filter((folder) => folders.filter((other) => other === folder).length > 15)).toEqual([]);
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
