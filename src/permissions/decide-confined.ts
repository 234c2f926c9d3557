import { type PolicyContext, type Ruling, refuse } from "./policy.ts";
import { matchesCommand, matchesHost, matchesPath, parseRule } from "./rules.ts";
import { analyse, type SimpleCommand } from "./shell/analyse.ts";
import { setsOnlyPlainVariables } from "./shell/effects.ts";
import { programOf, textsOf } from "./shell/wrappers.ts";

type Use = { command?: string; reads?: string[]; writes?: string[]; url?: unknown };

/** Refuses a use of a confined tool, unless its `rules` cover every command, path and host in it. */
export function decideConfined(use: Use, rules: readonly string[], context: PolicyContext): Ruling | undefined {
  const { command = "", reads = [], writes = [], url } = use;
  // A rule with no pattern, which `Bash(*)` gives, covers everything.
  const patterns = rules.map(parseRule).flatMap((rule) => ("problem" in rule ? [] : [rule.pattern]));
  const covered = (matches: (pattern: string) => boolean): boolean =>
    patterns.some((pattern) => pattern === undefined || matches(pattern));
  const coversPart = (part: SimpleCommand): boolean =>
    covered(
      (pattern) =>
        part.outputs.length === 0 &&
        setsOnlyPlainVariables(part) &&
        (part.transparent || programOf(part.words) === "cd" || matchesCommand(pattern, textsOf(part.words).join(" "))),
    );
  const { parts, unclear } = analyse(command);
  const host = typeof url === "string" ? URL.parse(url)?.hostname : undefined;
  const isWithin =
    covered(() => !unclear) &&
    parts.every(coversPart) &&
    [...reads, ...writes].every((path) => covered((each) => matchesPath(each, context.locate(path).real, context))) &&
    (url === undefined || covered((pattern) => host !== undefined && matchesHost(pattern, host, 443)));
  return isWithin ? undefined : refuse(`This agent may use the tool only for: ${rules.join(", ") || "nothing"}.`);
}
