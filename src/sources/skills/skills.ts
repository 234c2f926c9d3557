import { basename, dirname, join, resolve } from "node:path";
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
  pass,
  readSource,
  resourceFolders,
  type Survey,
  skip,
} from "../scan.ts";

export type Skill = {
  name: string;
  description: string;
  argumentHint: string;
  /** The absolute path of its `SKILL.md`. */
  path: string;
  /** That path as it is shown. */
  source: string;
  /** A folder whose search finds it. */
  collection: string;
  /** False for `disable-model-invocation: true`: it is not in the prompt, and only `/skill:name` loads it. */
  forModel: boolean;
  /** False for `user-invocable: false`: it has no `/skill:name`. */
  forUser: boolean;
};

const DESCRIPTION_LENGTH = 1536;
const BODY_LIMIT = 256 * 1024;

/** Of two skills with one name the first wins: the project's, then those of `skillDirectories`, then the user's. */
export async function findSkills(survey: Survey, skillDirectories: readonly string[]): Promise<Skill[]> {
  const { workspace, weftHome, userHome, piHome } = survey.places;
  const named = skillDirectories.map((folder) => resolve(workspace, expandHome(folder, userHome)));
  for (const path of named) {
    if (!statOf(path)?.isDirectory())
      skip(survey, { path, layer: "workspace" }, "skillDirectories names it, but it is no folder");
  }
  const homes = [weftHome, join(userHome, ".agents"), join(userHome, ".claude"), piHome, join(userHome, ".ai4j")];
  const folders = resourceFolders(survey, "workspace", {
    project: [".weft/skills", ".agents/skills", ".claude/skills", ".pi/skills", ".ai4j/skills"],
    user: [...named, ...homes.map((home) => join(home, "skills"))],
  });
  const skills = new Map<string, Skill>();
  for (const folder of folders) {
    const realFolder = realPath(folder.path);
    const collections = new Set<string>();
    // pi also takes a Markdown file for a skill, if it has a description.
    for (const origin of filesUnder(survey, folder, /\.md$/i, (each) => findFile(each, "SKILL.md"))) {
      const found = await readSkill(survey, origin);
      if (!found) continue;
      const { real, ...skill } = found;
      const rival = skills.get(skill.name.toLowerCase());
      if (rival) {
        pass(survey, origin, `the skill ${rival.name} comes from ${rival.source}`);
        continue;
      }
      // A search follows no links, so a linked skill is looked for where it really is.
      const collection = isInside(realFolder, real) ? folder.path : dirname(real);
      skills.set(skill.name.toLowerCase(), { ...skill, collection });
      collections.add(collection);
    }
    for (const collection of collections) allowReading(survey, collection);
  }
  return [...skills.values()];
}

async function readSkill(
  survey: Survey,
  origin: Origin,
): Promise<(Omit<Skill, "collection"> & { real: string }) | undefined> {
  const { path } = origin;
  const file = readSource(survey, origin);
  if (!file) return undefined;
  const { fields, body, problem } = await parseFrontMatter(file.text);
  const ownsFolder = basename(path).toLowerCase() === "skill.md";
  const stated = `${textField(fields, "description")} ${textField(fields, "when-to-use")}`.trim();
  if (!ownsFolder && !stated) return pass(survey, origin, "it is not named SKILL.md and has no description");
  if (!stated && !body.trim()) return skip(survey, origin, "it is empty");
  if (problem) survey.warnings.push(`${file.source}: ${problem}`);
  const name = textField(fields, "name") || (ownsFolder ? basename(dirname(path)) : basename(path).slice(0, -3));
  return {
    name: oneLine(printable(name), 100).replaceAll(" ", "-"),
    description: oneLine(printable(stated || firstParagraph(body)), DESCRIPTION_LENGTH),
    argumentHint: oneLine(printable(textField(fields, "argument-hint")), 200),
    path,
    source: file.source,
    real: file.real,
    forModel: flagField(fields, "disable-model-invocation") !== true,
    forUser: flagField(fields, "user-invocable") !== false,
  };
}

/** A skill's body as it is now. Its arguments belong in the user's message, since the notice outlives the request. */
export function skillNotice({ name, path, source }: Skill): Notice {
  const file = readTextFile(path, BODY_LIMIT) ?? { problem: "it is gone. Use /reload" };
  if ("problem" in file) throw new UsageError(`${source}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${source}: it is over 256 KB. Move its details to files beside it`);
  const folder = dirname(path);
  const body = splitFrontMatter(file.text).body.trim();
  const onArguments = /\$(ARGUMENTS|\d)/.test(body) ? " Its arguments are in the user's message." : "";
  const heading = `# Skill ${name}\n\nIts relative paths start at ${folder}.${onArguments}`;
  const text = `${heading}\n\n${body.split(/\$\{(?:CLAUDE_)?SKILL_DIR\}/).join(folder)}`;
  return { kind: "skill", source, content: [{ type: "text", text }] };
}
