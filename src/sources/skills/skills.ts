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
import { findFile, statOf } from "../paths.ts";
import {
  allowReading,
  filesUnder,
  type Origin,
  readSource,
  resourceFolders,
  type Scan,
  skipAndWarn,
  skipQuietly,
} from "../scan.ts";

export type Skill = {
  name: string;
  description: string;
  argumentHint: string;
  /** The absolute path of its `SKILL.md`. */
  path: string;
  /** The same path as the user and the model see it. */
  source: string;
  /** The folder in which the search tool can find it. */
  collection: string;
  /** False for `disable-model-invocation: true`: it is not in the prompt, and only `/skill:name` loads it. */
  forModel: boolean;
  /** False for `user-invocable: false`: it has no `/skill:name`. */
  forUser: boolean;
};

const DESCRIPTION_LENGTH = 1536;
const BODY_LIMIT = 256 * 1024;

/** Of two skills with one name the first wins: the project's, then those of `skillDirectories`, then the user's. */
export async function findSkills(scan: Scan, skillDirectories: readonly string[]): Promise<Skill[]> {
  const { workspace, weftHome, userHome, piHome } = scan.places;
  const named = skillDirectories.map((folder) => resolve(workspace, expandHome(folder, userHome)));
  for (const path of named) {
    if (!statOf(path)?.isDirectory())
      skipAndWarn(scan, { path, layer: "workspace" }, "skillDirectories names it, but it is no folder");
  }
  const homes = [weftHome, join(userHome, ".agents"), join(userHome, ".claude"), piHome, join(userHome, ".ai4j")];
  const folders = resourceFolders(scan, "workspace", {
    project: [".weft/skills", ".agents/skills", ".claude/skills", ".pi/skills", ".ai4j/skills"],
    user: [...named, ...homes.map((home) => join(home, "skills"))],
  });
  const skills = new Map<string, Skill>();
  for (const folder of folders) {
    // pi also takes a Markdown file for a skill, if it has a description.
    for (const origin of filesUnder(scan, folder, /\.md$/i, (each) => findFile(each, "SKILL.md"))) {
      const skill = await readSkill(scan, origin, folder.path);
      if (!skill) continue;
      const earlier = skills.get(skill.name.toLowerCase());
      if (earlier) skipQuietly(scan, origin, `the skill ${earlier.name} comes from ${earlier.source}`);
      else skills.set(skill.name.toLowerCase(), skill);
    }
  }
  const found = [...skills.values()];
  for (const collection of new Set(found.map((skill) => skill.collection))) allowReading(scan, collection);
  return found;
}

async function readSkill(scan: Scan, origin: Origin, folder: string): Promise<Skill | undefined> {
  const { path } = origin;
  const file = readSource(scan, origin);
  if (!file) return undefined;
  const { fields, body, problem } = await parseFrontMatter(file.text);
  const ownsFolder = basename(path).toLowerCase() === "skill.md";
  const stated = `${textField(fields, "description")} ${textField(fields, "when-to-use")}`.trim();
  if (!ownsFolder && !stated) return skipQuietly(scan, origin, "it is not named SKILL.md and has no description");
  if (!stated && !body.trim()) return skipAndWarn(scan, origin, "it is empty");
  if (problem) scan.warnings.push(`${file.source}: ${problem}`);
  const name = textField(fields, "name") || (ownsFolder ? basename(dirname(path)) : basename(path).slice(0, -3));
  return {
    name: oneLine(printable(name), 100).replaceAll(" ", "-"),
    description: oneLine(printable(stated || firstParagraph(body)), DESCRIPTION_LENGTH),
    argumentHint: oneLine(printable(textField(fields, "argument-hint")), 200),
    path,
    source: file.source,
    // A search follows no links, so a linked skill is looked for where it really is.
    collection: isInside(realPath(folder), file.real) ? folder : dirname(file.real),
    forModel: flagField(fields, "disable-model-invocation") !== true,
    forUser: flagField(fields, "user-invocable") !== false,
  };
}

/** Reads a skill's current body. Arguments are not filled in, since the notice stays in context for later prompts. */
export function skillNotice({ name, path, source }: Skill): Notice {
  const file = readTextFile(path, BODY_LIMIT) ?? { problem: "it is gone. Use /reload" };
  if ("problem" in file) throw new UsageError(`${source}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${source}: it is over 256 KB. Move its details to files beside it`);
  const folder = dirname(path);
  const body = splitFrontMatter(file.text).body.trim();
  const heading = SKILLS.heading(name, folder) + (/\$(ARGUMENTS|\d)/.test(body) ? SKILLS.hasArguments : "");
  const text = `${heading}\n\n${body.split(/\$\{(?:CLAUDE_)?SKILL_DIR\}/).join(folder)}`;
  return { kind: "skill", source, content: [{ type: "text", text }] };
}
