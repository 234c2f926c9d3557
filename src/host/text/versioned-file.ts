import type * as z from "zod/mini";
import { fromJson } from "../../parse/fields.ts";
import { isRecord, parse } from "../../parse/parse.ts";
import { readTextFile } from "./text-file.ts";

/** Reads a small JSON file that weft wrote. A problem is a whole sentence. Undefined if there is no file. */
export function readVersioned<T>(
  path: string,
  version: number,
  schema: z.ZodMiniType<T>,
): { value: T } | { problem: string } | undefined {
  const file = readTextFile(path);
  if (!file) return undefined;
  if ("problem" in file) return { problem: `${path}: ${file.problem}.` };
  if (file.text.trim() === "") return undefined;
  const value = fromJson(file.text);
  if (value === undefined) return { problem: `${path}: it is not valid JSON. Correct it or delete it.` };
  if (isRecord(value) && typeof value.version === "number" && value.version > version) {
    return { problem: `${path}: a later weft wrote it. Upgrade weft.` };
  }
  const parsed = parse(schema, value);
  return "value" in parsed ? parsed : { problem: `${path}: ${parsed.problems[0]?.message}. Correct it or delete it.` };
}
