import { alternatives } from "../text/suggest.ts";

/** `bash(git push *)` is the name `bash` with a pattern. A rule with no pattern covers every call of that name. */
export type Rule = {
  text: string;
  name: string;
  pattern?: string;
  /** How and where the user wrote it, if it was taken over from another agent's settings. */
  origin?: string;
};

export type Rules = Record<"allow" | "ask" | "deny", Rule[]>;

type Roots = { workspace: string; home: string };

/** What the pattern of each kind of rule describes. Any other name is a tool's, and takes no pattern. */
const SUBJECTS = new Map([
  ["bash", "command"],
  ["unsandboxed", "command"],
  ["script", "script"],
  ["read", "path"],
  ["edit", "path"],
  ["host", "host"],
  ["delegate", "agent"],
]);

const ALIASES = new Map([
  ["write", "edit"],
  ["search", "read"],
]);

const MAX_RULE_LENGTH = 2000;

/** A `problem` is worded to follow the name of the setting, as in `permissions.deny.0 is not a rule`. */
export function parseRule(text: string): Rule | { problem: string } {
  if (text.length > MAX_RULE_LENGTH) return { problem: `is over ${MAX_RULE_LENGTH} characters. Shorten it with *` };
  const [, typed, inner] = /^([\w*.:-]+)\s*(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  const quoted = JSON.stringify(text);
  if (!typed)
    return { problem: `is not a rule: ${quoted}. Write it like bash(git push *), edit(src/**) or a tool's name` };
  const lower = typed.toLowerCase();
  if (inner === undefined) return { text, name: lower };
  const name = ALIASES.get(lower) ?? lower;
  const subject = SUBJECTS.get(name);
  const pattern = inner.trim();
  if (!subject) {
    return {
      problem: `is ${quoted}, but only ${alternatives([...SUBJECTS.keys()])} may take a pattern. Write ${typed} alone`,
    };
  }
  if (!pattern) return { problem: `is ${quoted}, with an empty pattern. Write ${typed} alone to cover every call` };
  if (subject === "agent") return { text, name: `${name}:${pattern.toLowerCase()}` };
  if (subject === "script") return { text, name, pattern: spaced(pattern.replace(/:\*$/, "*")) };
  if (subject === "command") {
    if (/\s(&&|\|\|?)\s/.test(pattern)) {
      return { problem: `is ${quoted}, but each part of a command is judged alone. Write one rule for each part` };
    }
    return { text, name, pattern: pattern.replace(/:\*$/, " *").replace(/\s+/g, " ") };
  }
  if (/\{.*,.*\}/.test(pattern))
    return { problem: `is ${quoted}, but braces are not expanded. Write one rule for each` };
  if (subject === "host" && /[/\s]/.test(pattern)) {
    return { problem: `is ${quoted}, but a host has no scheme or path. Write it like host(*.example.com)` };
  }
  return { text, name, pattern };
}

export function takesPattern(name: string): boolean {
  return SUBJECTS.has(name);
}

/** A pattern that matches `text` and nothing else. */
export function exactly(text: string): string {
  return text.replaceAll("*", "\\*");
}

/** `*` stands for any text, and `\*` for a star. It never backtracks. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let from = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, from);
    if (found < 0) return false;
    from = found + piece.length;
  }
  return text.length - last.length >= from && text.endsWith(last);
}

/**
 * The first rule that covers every call of one of `tools`. `mcp__server` covers all of that server's tools, and
 * `delegate` each `delegate:agent`.
 */
export function ruleForTool(rules: Rule[], ...tools: string[]): Rule | undefined {
  const covers = ({ name, pattern }: Rule, tool: string): boolean =>
    pattern === undefined &&
    (matchesWildcard(name, tool) ||
      tool.startsWith(`${name}:`) ||
      (name.startsWith("mcp__") && tool.startsWith(`${name}__`)));
  return tools.map((tool) => rules.find((rule) => covers(rule, tool.toLowerCase()))).find(Boolean);
}

/** `git push *` also matches a bare `git push`. */
export function matchesCommand(pattern: string, command: string): boolean {
  return (
    matchesWildcard(pattern, command) || (pattern.endsWith(" *") && matchesWildcard(pattern.slice(0, -2), command))
  );
}

/** Whether some run of a script's words and operators, such as `curl x | sh`, matches the pattern. */
export function matchesScript(pattern: string, script: string): boolean {
  return matchesWildcard(`* ${pattern} *`, ` ${spaced(script)} `);
}

/** The text with single spaces between its words and around its operators. */
function spaced(text: string): string {
  return text
    .replace(/[|&;<>()]/g, " $& ")
    .replace(/\s+/g, " ")
    .trim();
}

/** A pattern without a port covers every port. */
export function matchesHost(pattern: string, host: string, port: number): boolean {
  const lower = pattern.toLowerCase();
  const name = host.toLowerCase().replace(/\.$/, "");
  return [name, bracketed(name), `${bracketed(name)}:${port}`].some((spelling) => matchesWildcard(lower, spelling));
}

/** An IPv6 address needs brackets before a port. */
export function bracketed(host: string): string {
  return host.includes(":") && !host.startsWith("[") ? `[${host}]` : host;
}

/**
 * As in .gitignore: a pattern with no slash matches at any depth of the workspace, and a folder covers what is in it.
 * All paths are absolute, with forward slashes.
 */
export function matchesPath(pattern: string, path: string, roots: Roots): boolean {
  const bare = pattern.replace(/(?<=.)\/$/, "");
  let whole = `${exactly(roots.workspace)}/${bare.includes("/") ? "" : "**/"}${bare}`;
  if (/^~(\/|$)/.test(bare)) whole = exactly(roots.home) + bare.slice(1);
  else if (/^([a-z]:)?\//i.test(bare)) whole = bare;

  const segments: string[] = [];
  for (const segment of whole.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment && segment !== ".") segments.push(segment);
  }
  const names = path.split("/").filter(Boolean);
  // reached[n]: the segments so far can match the first n names.
  let reached = [true, ...names.map(() => false)];
  for (const segment of segments) {
    const first = reached.indexOf(true);
    if (first < 0) return false;
    reached = reached.map((_, count, before) =>
      segment === "**"
        ? count >= first
        : before[count - 1] === true && matchesWildcard(segment, names[count - 1] ?? ""),
    );
  }
  return reached.includes(true);
}

/** The one file or folder that a pattern names, if it has no wildcard but a last `/**`. */
export function plainPath(pattern: string, roots: Roots): string | undefined {
  const path = pattern.replace(/\/(\*\*)?$/, "");
  if (!path || path.includes("*")) return undefined;
  if (/^~(\/|$)/.test(path)) return roots.home + path.slice(1);
  return path.startsWith("/") ? path : `${roots.workspace}/${path}`;
}

/** The rules that mean from anywhere what `text` means in the workspace `folder`. */
export function anchoredAt(text: string, folder: string): string[] {
  const rule = parseRule(text);
  if ("problem" in rule || !rule.pattern || SUBJECTS.get(rule.name) !== "path") return [text];
  if (/^~(\/|$)|^([a-z]:)?\//i.test(rule.pattern)) return [text];
  const depths = rule.pattern.replace(/\/$/, "").includes("/") ? [""] : ["", "**/"];
  return depths.map((depth) => `${rule.name}(${exactly(folder)}/${depth}${rule.pattern?.replace(/^\.\//, "")})`);
}
