import * as z from "zod/mini";
import { parseRule } from "./rules.ts";

export const ruleSchema = z.string().check((context) => {
  const parsed = parseRule(context.value);
  if ("problem" in parsed) context.issues.push({ code: "custom", input: context.value, message: parsed.problem });
});

const host = z
  .string()
  .check(z.regex(/^[^\s/]+$/, "must be a host such as example.com, *.example.com or localhost:5432, with no scheme"));

/** The `permissions` key of the settings. It is strict, since a misspelt `deny` would guard nothing. */
export const permissionsSchema = z.strictObject({
  allow: z.optional(z.array(ruleSchema)),
  ask: z.optional(z.array(ruleSchema)),
  deny: z.optional(z.array(ruleSchema)),
});

/** The `sandbox` key of the settings. */
export const sandboxSchema = z.strictObject({
  enabled: z.optional(z.boolean()),
  allowTrustd: z.optional(z.boolean()),
  allowedHosts: z.optional(z.array(host)),
  writablePaths: z.optional(z.array(z.string().check(z.minLength(1)))),
});
