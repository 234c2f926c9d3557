import { resolve } from "node:path";
import picomatch from "picomatch";
import { POLICIES } from "../../context/budget.ts";
import type { Shard } from "../../eval/run/plan.ts";
import { BUILT_IN_SUITE, readSuite, type Suite } from "../../eval/suite/suite.ts";
import { combineVariants, readVariants, type Variant } from "../../eval/suite/variants.ts";
import { UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import { type Arguments, choiceFlag, textFlag } from "../arguments.ts";
import type { FlagName } from "../flags.ts";
import { agentOptions } from "../options.ts";

/** Every value of a flag that may be repeated, or hold several with commas between. */
export function listFlag({ flags }: Arguments, name: FlagName): string[] {
  return [...new Set(flags.get(name)?.flatMap((text) => text.split(",").map((value) => value.trim())))];
}

/** The suite that `words` name, narrowed by `--task`. */
export function chosenSuite(args: Arguments, words: readonly string[]): Suite {
  const [where, extra] = words;
  if (!where || extra !== undefined)
    throw new UsageError(`Name one suite: a folder of tasks, one task's file, or ${BUILT_IN_SUITE} for weft's own`);
  const suite = readSuite(where, ".");
  const names = suite.tasks.map(({ name }) => name);
  const wanted = listFlag(args, "task").flatMap((pattern) => {
    const found = names.filter((name) => name === pattern || (pattern && picomatch.isMatch(name, pattern)));
    if (found.length === 0)
      throw new UsageError(`${suite.name} has no task "${pattern}".${suggestion(pattern, names)}`);
    return found;
  });
  return wanted.length > 0 ? { ...suite, tasks: suite.tasks.filter(({ name }) => wanted.includes(name)) } : suite;
}

/** The variants to run: the session flags, combined with the `--variants` file and each `--model` and `--policy`. */
export async function chosenVariants(args: Arguments): Promise<Variant[]> {
  const [models, policies] = [listFlag(args, "model"), listFlag(args, "policy")];
  const withFlags = (...more: [FlagName, string[]][]): Arguments => ({
    ...args,
    flags: new Map([...args.flags, ...more]),
  });
  const base = await agentOptions(withFlags(["model", models], ["policy", policies], ["max-cost", []]));
  const file = textFlag(args, "variants");
  const several = (variants: Variant[]): Variant[] => (variants.length > 1 ? variants : []);
  const policyVariant = (name: string): Variant => ({
    name,
    options: { compaction: { policy: choiceFlag(withFlags(["policy", [name]]), "policy", POLICIES) } },
  });
  return combineVariants(base, [
    file ? readVariants(resolve(file)) : [],
    several(models.map((model) => ({ name: model, options: { model } }))),
    several(policies.map(policyVariant)),
  ]);
}

export function chosenShard(args: Arguments): Shard | undefined {
  const text = textFlag(args, "shard");
  if (text === undefined) return undefined;
  const [index = 0, count = 0] = /^(\d{1,6})\/(\d{1,6})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count)
    throw new UsageError(`--shard must be I/N with I from 1 to N, such as 2/4, not "${text}"`);
  return { index, count };
}
