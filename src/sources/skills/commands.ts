import { dirname, join } from "node:path";
import { below } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/strings.ts";
import { listField, parseFrontMatter, textField } from "../front-matter.ts";
import { filesUnder, type Origin, readSource, resourceFolders, type Survey, skip, startSurvey } from "../scan.ts";

/** Whose rules a template follows, which its folder decides. */
export type Dialect = "weft" | "claude" | "pi" | "ai4j";

export type Template = {
  /** `review`, or `git:review` for `git/review.md`. */
  name: string;
  description: string;
  argumentHint: string;
  source: string;
  dialect: Dialect;
  template: string;
  /** Names for the positional arguments, from `arguments:`. */
  argumentNames: string[];
  folder: string;
};

export type CommandOptions = { trusted?: boolean; warn?(message: string): void };

const EXTENSION = /\.(md|txt|prompt)$/i;

/** The command templates, by name. Of two with one name the project's wins. */
export async function loadCommands(
  places: Places,
  { trusted = false, warn }: CommandOptions = {},
): Promise<Template[]> {
  const survey = startSurvey(places, trusted);
  const homes: [Dialect, string, string][] = [
    ["weft", ".weft/commands", join(places.weftHome, "commands")],
    ["claude", ".claude/commands", join(places.userHome, ".claude", "commands")],
    ["pi", ".pi/prompts", join(places.piHome, "prompts")],
    ["ai4j", ".ai4j/commands", join(places.userHome, ".ai4j", "commands")],
  ];
  const folders = homes.flatMap(([dialect, project, user]) =>
    resourceFolders(survey, "workspace", { project: [project], user: [user] }).map((folder) => ({ dialect, folder })),
  );
  const commands = new Map<string, Template>();
  for (const { dialect, folder } of folders.toSorted((a, b) => nearness(b.folder) - nearness(a.folder))) {
    for (const origin of filesUnder(survey, folder, EXTENSION)) {
      const name = below(folder.path, origin.path).replace(EXTENSION, "").replaceAll("/", ":").replace(/\s+/g, "-");
      const command = commands.has(name.toLowerCase()) ? undefined : await readCommand(survey, origin, name, dialect);
      if (command) commands.set(name.toLowerCase(), command);
    }
  }
  for (const warning of survey.warnings) warn?.(warning);
  return [...commands.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** By its name in any letter case, or by the end of it if only one has that: `review` for `git:review`. */
export function findCommand(commands: readonly Template[], typed: string): Template | undefined {
  const wanted = typed.toLowerCase();
  const endings = commands.filter(({ name }) => name.toLowerCase().endsWith(`:${wanted}`));
  return commands.find(({ name }) => name.toLowerCase() === wanted) ?? (endings.length === 1 ? endings[0] : undefined);
}

function nearness({ path, boundary }: Origin): number {
  return boundary ? dirname(dirname(path)).length : 0;
}

async function readCommand(
  survey: Survey,
  origin: Origin,
  name: string,
  dialect: Dialect,
): Promise<Template | undefined> {
  const file = readSource(survey, origin);
  if (!file) return undefined;
  if (file.cut) return skip(survey, origin, "it is over 256 KB. Make it smaller");
  const { fields, body, problem } = await parseFrontMatter(file.text);
  if (problem) survey.warnings.push(`${file.source}: ${problem}`);
  const [firstLine = ""] = body.trim().split("\n", 1);
  const isTitled = dialect === "ai4j" && firstLine.startsWith("#");
  const template = body
    .trim()
    .slice(isTitled ? firstLine.length : 0)
    .trim();
  if (!template) return skip(survey, origin, "it is empty");
  return {
    name,
    description: oneLine(printable(textField(fields, "description") || firstLine.replace(/^#+/, "")), 200),
    argumentHint: oneLine(printable(textField(fields, "argument-hint")), 200),
    source: file.source,
    dialect,
    template,
    argumentNames: listField(fields, "arguments").flatMap((names) => names.split(/\s+/)),
    folder: dirname(origin.path),
  };
}
