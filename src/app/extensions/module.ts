import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Jiti } from "jiti";
import * as z from "zod/mini";
import type { Places } from "../../host/places.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { isRecord, parse, problemsText } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Extension } from "./api.ts";

// Importing it would have Node scan its source for exports, which triples the time to load it.
const { createJiti }: typeof import("jiti") = createRequire(import.meta.url)("jiti");

const hook = z.custom((value) => typeof value === "function");
const members = {
  apiVersion: z.literal(1),
  tools: z.optional(z.array(z.looseObject({}))),
  commands: z.optional(
    z.array(z.object({ name: z.string().check(z.regex(/^[^\s/]+$/)), description: z.string(), run: hook })),
  ),
  instructions: z.optional(z.string()),
  beforeTurn: z.optional(hook),
  beforeCall: z.optional(hook),
  afterCall: z.optional(hook),
  beforeStop: z.optional(hook),
  summarise: z.optional(hook),
  close: z.optional(hook),
};

function loader(from: string, places: Places): Jiti {
  // The default cache is in a folder that other users can write to, or in the project.
  return createJiti(from, { moduleCache: false, fsCache: join(places.weftHome, "cache", "extensions") });
}

/** The entry file of an installed package. */
export function packageFile(name: string, places: Places, trusted: boolean): string {
  if (!/^(@[\w.-]+\/)?\w[\w.-]*(\/\w[\w.-]*)*$/.test(name)) throw new Error("that is not the name of an npm package");
  for (const folder of trusted ? [places.workspace, places.weftHome] : [places.weftHome]) {
    const from = join(folder, "package.json");
    const url = loader(from, places).esmResolve(name, { try: true, parentURL: pathToFileURL(from).href });
    if (url?.startsWith("file:")) return fileURLToPath(url);
  }
  throw new Error(`it is not installed. Run: npm install --prefix "${places.weftHome}" ${name}`);
}

/** Runs the file afresh, so that a reload takes up edits and two sessions share no state. */
export async function importExtension(path: string, places: Places): Promise<Extension> {
  const file = readTextFile(path);
  if (!file || "problem" in file) throw new Error(file?.problem ?? "it is a link to nothing");
  if (file.cut) throw new Error("it is over 8 MB");
  const options = { filename: path, async: true, forceTranspile: true };
  const module = await loader(path, places).evalModule(file.text, options);
  const exported = isRecord(module) ? (module.default ?? module) : module;
  const extension: unknown =
    typeof exported === "function" ? await exported({ workspace: places.workspace }) : exported;
  assertExtension(extension);
  return extension;
}

function assertExtension(value: unknown): asserts value is Extension {
  if (!isRecord(value) || value.apiVersion === undefined) {
    throw new Error("its default export must be an object with apiVersion: 1, or a function that returns one");
  }
  if (value.apiVersion !== 1) throw new Error(`it has apiVersion ${value.apiVersion}, and this weft knows only 1`);
  // A misspelt hook would leave a guard that looks installed and never runs.
  const known = Object.keys(members);
  const stray = Object.keys(value).find((key) => !known.includes(key));
  if (stray) throw new Error(`an extension has no member "${stray}".${suggestion(stray, known)}`);
  const parsed = parse(z.object(members), value);
  if ("problems" in parsed) throw new Error(problemsText(parsed));
}
