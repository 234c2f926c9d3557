import { parseRule } from "./rules.ts";

// An "always" answer may widen the rules that a question offers, to every command that starts with the same words.

const MOST_WORDS = 6;

/** The starts of the commands in `rules` that the user may choose from, the longest of each command first. */
export function prefixesOf(rules: readonly string[]): string[] {
  return [...new Set(rules.flatMap((text) => commandRule(text)?.prefixes ?? []))];
}

/** `rules`, with each one whose command starts with `prefix` widened to that. Any other prefix changes nothing. */
export function widenedTo(prefix: string | undefined, rules: readonly string[]): string[] {
  const widened = rules.map((text) => {
    const rule = commandRule(text);
    return prefix && rule?.prefixes.includes(prefix) ? `${rule.name}(${prefix} *)` : text;
  });
  return [...new Set(widened)];
}

function commandRule(text: string): { name: string; prefixes: string[] } | undefined {
  const rule = parseRule(text);
  if ("problem" in rule || !rule.pattern || !/^(bash|unsandboxed)$/.test(rule.name)) return undefined;
  const words = rule.pattern.replace(/ \*$/, "").split(" ").slice(0, MOST_WORDS);
  const starts = words.map((_, index) => words.slice(0, words.length - index).join(" "));
  return { name: rule.name, prefixes: starts.filter((start) => !("problem" in parseRule(`${rule.name}(${start} *)`))) };
}
