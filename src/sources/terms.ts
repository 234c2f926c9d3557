import { dirname } from "node:path";
import { type FrontMatterFields, splitFrontMatter, textField } from "./front-matter.ts";
import { withPluginPaths, withSkillFolder } from "./owners.ts";
import type { Origin, SourceFile } from "./scan.ts";

/** What the front matter of a skill, a command or an agent asks for, in Claude Code's names. */
export type FileTerms = {
  path: string;
  /** Whether the file is the project's, or one of the user's own. */
  scope: "folder" | "home";
  /** Permission rules. */
  allowed: string[];
  disallowed: string[];
  model?: string;
  /** It runs in a subagent: this one, or else a general one. */
  fork?: { agent?: string };
  /** That subagent works in a copy of the workspace. */
  inWorktree: boolean;
  hasHooks: boolean;
};

export function termsOf(
  fields: FrontMatterFields,
  { path, boundary, plugin }: Origin,
  { text }: SourceFile,
): FileTerms {
  const model = textField(fields, "model");
  const rules = (...keys: string[]): string[] =>
    keys
      .flatMap((key) => toolsField(fields, key))
      .map((rule) => withSkillFolder(withPluginPaths(rule, plugin), dirname(path)));
  return {
    path,
    scope: boundary === undefined ? "home" : "folder",
    allowed: rules("allowed-tools", "allowedtools"),
    disallowed: rules("disallowed-tools", "disallowedtools"),
    model: /^(inherit|default|)$/i.test(model) ? undefined : model,
    fork: /^fork$/i.test(textField(fields, "context")) ? { agent: textField(fields, "agent") || undefined } : undefined,
    inWorktree: /^worktree$/i.test(textField(fields, "isolation")),
    hasHooks: /^hooks\s*:/im.test(splitFrontMatter(text).header ?? ""),
  };
}

/** Tools or rules, in a list or with commas or spaces between. Within a rule's parentheses those do not separate. */
export function toolsField(fields: FrontMatterFields, key: string): string[] {
  const text = [fields.get(key) ?? []].flat().join(",");
  return text.match(/[^\s,，、;()[\]"'“”]+(?:\((?:[^()]|\([^()]*\))*\)?)?/g) ?? [];
}
