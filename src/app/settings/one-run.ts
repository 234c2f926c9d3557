import { resolve } from "node:path";
import type { ImportedRule } from "../../foreign/settings/setup.ts";
import { UsageError } from "../../parse/parse.ts";
import { parseRule } from "../../permissions/rules.ts";
import type { AgentOptions } from "./options.ts";

/** The rules that were given for this run. A faulty one is a `UsageError`. */
export function givenRules(options: Pick<AgentOptions, "allow" | "deny">): ImportedRule[] {
  return (["allow", "deny"] as const).flatMap((verdict) =>
    (options[verdict] ?? []).map((text) => {
      const rule = parseRule(text);
      if ("problem" in rule) throw new UsageError(`A value of --${verdict} ${rule.problem}`);
      return { verdict, text, origin: `${text}, given for this run,` };
    }),
  );
}

/** The files that an option names. As on any command line, a relative path starts at the process's folder. */
export function pathsIn(option: string | readonly string[] = []): string[] {
  return [option].flat().map((path) => resolve(path));
}
