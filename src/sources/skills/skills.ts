import { basename, dirname, join, resolve } from "node:path";
import { SKILLS } from "../../context/wording.ts";
import { expandHome, isInside, realPath } from "../../host/paths.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import type { Notice } from "../../log/entries.ts";
import { UsageError } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/strings.ts";
import { flagField, parseFrontMatter, splitFrontMatter, textField } from "../front-matter.ts";
import { firstParagraph } from "../markdown.ts";
import { homeOf, ownerOf, type PluginFiles, withPluginPaths, withSkillFolder } from "../owners.ts";
import { findFile, statOf } from "../paths.ts";
import {
  allowReading,
  filesUnder,
  type Origin,
  pluginOrigins,
  readSource,
  resourceFolders,
  type Scan,
  skipAndWarn,
  skipHarmless,
  skipQuietly,
} from "../scan.ts";
import type { FileTerms } from "../terms.ts";
import { termsOf } from "../terms.ts";

export type Skill = {
  name: string;
  description: string;
  argumentHint: string;
  /** The absolute path of its `SKILL.md`. */
  path: string;
  /** The same path as the user and the model see it. */
  source: string;
  plugin?: PluginFiles;
  /** The folder in which the search tool can find it. */
  collection: string;
  /** False for `disable-model-invocation: true`: it is not in the prompt, and only `/skill:name` loads it. */
  forModel: boolean;
  /** False for `user-invocable: false`: it has no `/skill:name`. */
  forUser: boolean;
  /** Whether it was written for Claude Code, where `` !`command` `` is replaced by its output. */
  runsShell: boolean;
  terms: FileTerms;
};

const PROJECT_HOLDERS = [".weft", ".agents", ".claude", ".pi", ".ai4j", ".codex", ".cursor", ".github", ".gemini"];
const DESCRIPTION_LENGTH = 1536;
const BODY_LIMIT = 256 * 1024;

/**
 * Of two skills with one name the first wins: the project's, then those of `skillDirectories`, then the user's. `files`
 * are single files that serve as skills too.
 */
export async function findSkills(
  scan: Scan,
  skillDirectories: readonly string[],
  files: readonly Origin[],
): Promise<Skill[]> {
  const { workspace, weftHome, userHome, piHome } = scan.places;
  const named = skillDirectories.map((folder) => resolve(workspace, expandHome(folder, userHome)));
  for (const path of named) {
    if (!statOf(path)?.isDirectory())
      skipAndWarn(scan, { path, layer: "workspace" }, "skillDirectories names it, but it is no folder");
  }
  const homes = [weftHome, join(userHome, ".agents"), homeOf(scan, "claudeCode"), piHome, join(userHome, ".ai4j")];
  homes.push(...(["codex", "cursor", "copilot", "gemini"] as const).map((agent) => homeOf(scan, agent)));
  const folders = resourceFolders(scan, "workspace", {
    project: PROJECT_HOLDERS.map((holder) => `${holder}/skills`),
    user: [...named, ...homes.map((home) => join(home, "skills"))],
  });
  const skills = new Map<string, Skill>();
  for (const folder of [...folders, ...pluginOrigins(scan, "skills"), ...files]) {
    // pi also takes a Markdown file for a skill, if it has a description.
    for (const origin of filesUnder(scan, folder, /\.md$/i, (each) => findFile(each, "SKILL.md"))) {
      const skill = await readSkill(scan, origin, folder.path);
      if (!skill) continue;
      const earlier = skills.get(skill.name.toLowerCase());
      // Installers put a copy of a skill in the folder of each agent.
      const skip = earlier?.description === skill.description ? skipHarmless : skipQuietly;
      if (earlier) skip(scan, origin, `the skill ${earlier.name} comes from ${earlier.source}`);
      else skills.set(skill.name.toLowerCase(), skill);
    }
  }
  const found = [...skills.values()];
  for (const collection of new Set(found.map((skill) => skill.collection))) allowReading(scan, collection);
  for (const { variables } of scan.others.plugins ?? []) allowReading(scan, variables.CLAUDE_PLUGIN_ROOT);
  return found;
}

async function readSkill(scan: Scan, origin: Origin, folder: string): Promise<Skill | undefined> {
  const { path, plugin } = origin;
  const file = readSource(scan, origin);
  if (!file) return undefined;
  const { fields, body, problem } = await parseFrontMatter(file.text);
  const ownsFolder = basename(path).toLowerCase() === "skill.md";
  const stated = `${textField(fields, "description")} ${textField(fields, "when-to-use")}`.trim();
  if (origin.layer === "instruction-files" && !stated)
    return skipHarmless(scan, origin, "this rule has no patterns and no description, so only an @mention attaches it");
  if (!ownsFolder && !stated) return skipHarmless(scan, origin, "it is not named SKILL.md and has no description");
  if (!stated && !body.trim()) return skipAndWarn(scan, origin, "it is empty");
  if (problem && !/\.mdc$/i.test(path)) scan.warnings.push(`${file.source}: ${problem}`);
  const name =
    textField(fields, "name") ||
    (ownsFolder ? basename(dirname(path)) : basename(path).replace(/(\.instructions)?\.mdc?$/i, ""));
  return {
    name: oneLine(printable(plugin ? `${plugin.name}:${name}` : name), 100).replaceAll(" ", "-"),
    description: oneLine(printable(stated || firstParagraph(body)), DESCRIPTION_LENGTH),
    argumentHint: oneLine(printable(textField(fields, "argument-hint")), 200),
    path,
    source: file.source,
    plugin,
    // A search follows no links, so a linked skill is looked for where it really is.
    collection: isInside(realPath(folder), file.real) ? folder : dirname(file.real),
    forModel: flagField(fields, "disable-model-invocation") !== true,
    forUser: flagField(fields, "user-invocable") !== false,
    runsShell: plugin !== undefined || ownerOf(scan, path, origin.boundary) === "claudeCode",
    terms: termsOf(fields, origin, file),
  };
}

/** Reads a skill's current body. Arguments are not filled in, since the notice stays in context for later prompts. */
export function skillNotice({ name, path, source, plugin }: Skill): Notice {
  const file = readTextFile(path, BODY_LIMIT) ?? { problem: "it is gone. Use /reload" };
  if ("problem" in file) throw new UsageError(`${source}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${source}: it is over 256 KB. Move its details to files beside it`);
  const folder = dirname(path);
  const body = withPluginPaths(splitFrontMatter(file.text).body.trim(), plugin);
  const heading = SKILLS.heading(name, folder) + (/\$(ARGUMENTS|\d)/.test(body) ? SKILLS.hasArguments : "");
  const text = `${heading}\n\n${withSkillFolder(body, folder)}`;
  return { kind: "skill", source, content: [{ type: "text", text }] };
}
