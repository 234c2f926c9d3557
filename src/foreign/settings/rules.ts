import { type PathAnchors, pathPatterns } from "./path-patterns.ts";
import { weftTools, weftToolsLike } from "./tool-names.ts";

/** Rules in weft's syntax: none if the rule is about a tool that weft lacks. */
export type Translation = { rules: string[] } | { problem: string };

const RULE = /^([\w*.:-]+)\s*(?:\((.*)\))?$/s;
const PARAMETER =
  /^(run_in_background|dangerouslyDisableSandbox|timeout|description|model|isolation|prompt|url|pattern|offset|limit):(?!\*$)/;
const NO_PARAMETERS = { problem: "weft's rules cannot test a call's other arguments" };

/** One of Claude Code's permission rules. One that `restricts` is a deny or an ask rule. */
export function translateRule(text: string, restricts: boolean, anchors: PathAnchors): Translation {
  const [, typed, inner = ""] = RULE.exec(text.trim()) ?? [];
  if (!typed) return { problem: "it is not a rule. Write it like Bash(git push *) or Read(./.env)" };
  const tool = typed.toLowerCase();
  const specifier = inner.trim().replace(/\\([()])/g, "$1");
  if (specifier === "" || specifier === "*" || specifier === "domain:*") return wholeTool(typed, restricts);
  if (PARAMETER.test(specifier)) return NO_PARAMETERS;
  const paths = (access: string): Translation =>
    specifier.startsWith("!")
      ? { problem: "a rule cannot make an exception to another" }
      : { rules: pathPatterns(specifier, restricts, anchors).map((pattern) => `${access}(${pattern})`) };

  switch (tool) {
    case "bash":
      return commandRule(specifier, restricts);
    case "read":
    case "grep":
    case "glob":
    case "ls":
    case "notebookread":
      return paths("read");
    case "edit":
      return paths("edit");
    case "write":
    case "multiedit":
    case "notebookedit":
      // Claude Code ignores these. Whoever wrote one that restricts still wants the file left alone.
      return restricts ? paths("edit") : { problem: `Claude Code ignores it too. Write Edit(${specifier})` };
    case "webfetch":
      return /^domain:/i.test(specifier)
        ? { rules: [`host(${specifier.slice("domain:".length).trim()})`] }
        : { problem: "it names no domain. Write it like WebFetch(domain:example.com)" };
    case "agent":
    case "task":
      return { rules: [`delegate(${specifier})`] };
    case "skill":
      // The model opens a skill by reading its file.
      return { rules: restricts ? [`read(/**/${specifier.replace(/[: ]\*$/, "").replace(/.*:/, "")}/SKILL.md)`] : [] };
    default:
      return weftTools(tool)?.length === 0 ? { rules: [] } : NO_PARAMETERS;
  }
}

function wholeTool(typed: string, restricts: boolean): Translation {
  const tool = typed.toLowerCase();
  if (/^mcp__[^*]/.test(tool)) return { rules: [tool] };
  if (tool.includes("*"))
    return restricts
      ? { rules: [tool, ...weftToolsLike(tool)] }
      : { problem: "only a deny or ask rule may match tools by *" };
  if (restricts && tool === "skill") return { rules: ["read(/**/SKILL.md)"] };
  if (restricts && tool === "notebookedit") return { rules: ["edit(*.ipynb)"] };
  const rules = weftTools(tool);
  return rules
    ? { rules }
    : { problem: `weft knows no tool ${typed}. For a command write Bash(${typed} *), and for a file Read(${typed})` };
}

/** weft judges each part of a command alone, so a pattern that spans parts is matched against the whole script. */
function commandRule(pattern: string, restricts: boolean): Translation {
  const spansParts = /[|;<>]|&&/.test(pattern.replace(/"[^"]*"|'[^']*'/g, ""));
  if (!spansParts && !/\s(&&|\|\|?)\s/.test(pattern)) return { rules: [`bash(${pattern})`] };
  return restricts ? { rules: [`script(${pattern})`] } : { problem: "each part of a command needs a rule of its own" };
}
