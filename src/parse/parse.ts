import type * as z from "zod/mini";
import { alternatives } from "../text/suggest.ts";

/** What is wrong at one place in some outside data. `message` is a whole sentence that names the place. */
export type Problem = { path: (string | number)[]; message: string };

export type Parsed<T> = { value: T } | { problems: Problem[] };

/** The user must change a flag, a setting or a file. The message says which, and how. Exit status 2. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Checks outside data against a schema, in words that a user or a model can act on. */
export function parse<T>(schema: z.ZodMiniType<T>, input: unknown): Parsed<T> {
  const result = schema.safeParse(input, { error: describeIssue });
  if (result.success) return { value: result.data };
  const problems = result.error.issues.map((issue): Problem => {
    const path = issue.path.map((key) => (typeof key === "number" ? key : String(key)));
    return { path, message: `${path.join(".") || "the value"} ${issue.message}` };
  });
  return { problems };
}

export function problemsText({ problems }: { problems: Problem[] }): string {
  return problems.map(({ message }) => message).join("; ");
}

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  object: "an object",
  record: "an object",
};

function describeIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      if (issue.input === undefined) return "is missing";
      return `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
    case "invalid_value":
      return `must be ${alternatives(issue.values)}`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return `needs a length of at least ${issue.minimum}`;
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "string" || issue.origin === "array") return `needs a length of at most ${issue.maximum}`;
      return `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}`;
    case "unrecognized_keys":
      return `has no key ${alternatives(issue.keys)}`;
    default:
      return "has the wrong form";
  }
}
