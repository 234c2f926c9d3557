import * as z from "zod/mini";
import { suggestion } from "../text/suggest.ts";
import { isRecord, parse, problemsText, UsageError } from "./parse.ts";

/** Throws a `UsageError` for options that a JavaScript caller got wrong. An unknown key is taken for a typo. */
export function checkOptions(subject: string, shape: Record<string, z.ZodMiniType>, options: unknown): void {
  if (!isRecord(options)) throw new UsageError(`${subject} takes an object of options`);
  const unknown = Object.keys(options).find((key) => !Object.hasOwn(shape, key));
  if (unknown) throw new UsageError(`${subject} has no option ${unknown}.${suggestion(unknown, Object.keys(shape))}`);
  const parsed = parse(z.object(shape), options);
  if ("problems" in parsed) throw new UsageError(`${subject}: ${problemsText(parsed)}`);
}

export function aFunction(): z.ZodMiniType {
  return z.custom((value) => typeof value === "function", "must be a function");
}
