import * as z from "zod/mini";
import { BUILT_IN_TOOLS } from "../../app/session/profile.ts";
import type { HostOptions } from "../../app/settings/options.ts";
import { POLICIES } from "../../context/budget.ts";
import { THINKING_LEVELS } from "../../model/model.ts";
import { UsageError } from "../../parse/parse.ts";
import { choicesIn } from "./suite.ts";
import { readYamlFile } from "./yaml-file.ts";

/** One way to run the suite. */
export type Variant = { name: string; options: HostOptions };

const text = z.optional(z.string());
const variant = z.strictObject({
  model: text,
  baseUrl: text,
  thinking: z.optional(z.enum(THINKING_LEVELS)),
  contextWindow: z.optional(z.int().check(z.positive())),
  policy: z.optional(z.enum(POLICIES)),
  system: text,
  appendSystem: text,
  instructions: text,
  tools: z.optional(z.array(z.enum(BUILT_IN_TOOLS))),
});

/** A file that maps each variant's name to what it changes. */
export function readVariants(path: string): Variant[] {
  const schema = z.record(z.string(), z.nullable(variant));
  const named = Object.entries(readYamlFile(path, schema, Object.keys(variant.shape)));
  if (named.length === 0) throw new UsageError(`${path}: it names no variant`);
  return named.map(([name, changes]) => {
    const { policy, system, appendSystem, tools, ...same } = changes ?? {};
    const renamed = {
      compaction: policy && { policy },
      systemPrompt: system,
      appendSystemPrompt: appendSystem,
      builtInTools: tools?.flatMap(choicesIn),
    };
    return { name, options: { ...same, ...renamed } };
  });
}

/** Every combination of one variant from each axis, laid over `base`. */
export function combineVariants(base: HostOptions, axes: readonly (readonly Variant[])[]): Variant[] {
  let variants: Variant[] = [{ name: "", options: base }];
  for (const axis of axes.filter(({ length }) => length > 0)) {
    variants = variants.flatMap((earlier) =>
      axis.map(({ name, options }) => ({
        name: [earlier.name, name].filter(Boolean).join(" "),
        options: {
          ...earlier.options,
          ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)),
        },
      })),
    );
  }
  return variants.map(({ name, options }) => ({ name: name || "default", options }));
}
