import { resolve } from "node:path";
import type { ImportedRule } from "../../foreign/settings/setup.ts";
import { weftTools } from "../../foreign/settings/tool-names.ts";
import { UsageError } from "../../parse/parse.ts";
import { parseRule, ruleForTool, takesPattern } from "../../permissions/rules.ts";
import { suggestion } from "../../text/suggest.ts";
import type { AgentOptions } from "./options.ts";

/** The rules that were given for this run, where Claude Code's name for a tool means ours too. A faulty one is a `UsageError`. */
export function givenRules(options: Pick<AgentOptions, "allow" | "deny">): ImportedRule[] {
  return (["allow", "deny"] as const).flatMap((verdict) =>
    (options[verdict] ?? []).flatMap((text) => {
      const rule = parseRule(text);
      if ("problem" in rule) throw new UsageError(`A value of --${verdict} ${rule.problem}`);
      const counterparts = rule.pattern === undefined && verdict === "deny" ? (weftTools(rule.name) ?? []) : [];
      return [text, ...counterparts].map((each) => ({ verdict, text: each, origin: `${text}, given for this run,` }));
    }),
  );
}

/** A warning for each deny rule of this run that forbids nothing, since none of the `tools` has its name. */
export function idleDenials(deny: readonly string[], tools: readonly string[]): string[] {
  return deny.flatMap((text) => {
    const rule = parseRule(text);
    // A server's tools are not known until it has started.
    if ("problem" in rule || takesPattern(rule.name) || weftTools(rule.name) || /^mcp|[*:]/.test(rule.name)) return [];
    if (ruleForTool([rule], ...tools)) return [];
    const remedy =
      suggestion(rule.name, tools) || ` For a command write bash(${text} *), and for a file read(${text}).`;
    return `--deny ${text} forbids nothing, since there is no such tool.${remedy}`;
  });
}

/** The files that an option names. As on any command line, a relative path starts at the process's folder. */
export function pathsIn(option: string | readonly string[] = []): string[] {
  return [option].flat().map((path) => resolve(path));
}
