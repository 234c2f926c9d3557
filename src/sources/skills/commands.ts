import { basename, dirname, join } from "node:path";
import { below } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { PromptPart } from "../../log/facts.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/strings.ts";
import { listField, parseFrontMatter, textField } from "../front-matter.ts";
import { homeOf, type OtherFiles, type PluginFiles } from "../owners.ts";
import {
  filesUnder,
  type Origin,
  pluginOrigins,
  readWholeSource,
  resourceFolders,
  type Scan,
  skipAndWarn,
  skipQuietly,
  startScan,
} from "../scan.ts";
import type { FileTerms } from "../terms.ts";
import { termsOf } from "../terms.ts";

/** The agent whose template syntax applies. It follows from the folder that the template is in. */
type Dialect = "weft" | "claude" | "pi" | "ai4j";

export type Template = {
  /** `review`, or `git:review` for `git/review.md`. */
  name: string;
  description: string;
  argumentHint: string;
  source: string;
  dialect: Dialect;
  template: string;
  /** Whether it came with the project, and so is not the user's own. */
  inProject: boolean;
  plugin?: PluginFiles;
  /** Names for the positional arguments, from `arguments:`. */
  argumentNames: string[];
  folder: string;
  terms: FileTerms;
};

type CommandOptions = {
  trusted?: boolean;
  others?: OtherFiles;
  warn?(message: string): void;
  /** Hears of each file that is left out. */
  onSkip?(part: PromptPart): void;
};

const EXTENSION = /\.(md|txt|prompt)$/i;

/** The command templates, by name. Of two with one name the project's wins. */
export async function loadCommands(
  places: Places,
  { trusted = false, others, warn, onSkip }: CommandOptions = {},
): Promise<Template[]> {
  const scan = startScan(places, trusted, others);
  const homes: [Dialect, string, string][] = [
    ["weft", ".weft/commands", join(places.weftHome, "commands")],
    ["claude", ".claude/commands", join(homeOf(scan, "claudeCode"), "commands")],
    ["pi", ".pi/prompts", join(places.piHome, "prompts")],
    ["ai4j", ".ai4j/commands", join(places.userHome, ".ai4j", "commands")],
  ];
  const folders = homes.flatMap(([dialect, project, user]) =>
    resourceFolders(scan, "workspace", { project: [project], user: [user] }).map((folder) => ({ dialect, folder })),
  );
  folders.push(...pluginOrigins(scan, "commands").map((folder) => ({ dialect: "claude" as const, folder })));
  const commands = new Map<string, Template>();
  for (const { dialect, folder } of folders.toSorted((a, b) => precedence(b.folder) - precedence(a.folder))) {
    for (const origin of filesUnder(scan, folder, EXTENSION)) {
      const name = nameOf(origin, folder.path);
      const earlier = commands.get(name.toLowerCase());
      const command = earlier
        ? skipQuietly(scan, origin, `/${earlier.name} comes from ${earlier.source}`)
        : await readCommand(scan, origin, name, dialect);
      if (command) commands.set(name.toLowerCase(), command);
    }
  }
  for (const warning of scan.warnings) warn?.(warning);
  for (const part of scan.skipped) onSkip?.(part);
  return [...commands.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Finds a command by its name in any letter case, or by a unique last part: `review` for `git:review`. */
export function findCommand<T extends { name: string }>(commands: readonly T[], typed: string): T | undefined {
  const wanted = typed.toLowerCase();
  const endings = commands.filter(({ name }) => name.toLowerCase().endsWith(`:${wanted}`));
  return commands.find(({ name }) => name.toLowerCase() === wanted) ?? (endings.length === 1 ? endings[0] : undefined);
}

function nameOf({ path, plugin }: Origin, folder: string): string {
  const name = (path === folder ? basename(path) : below(folder, path)).replace(EXTENSION, "").replaceAll("/", ":");
  return (plugin ? `${plugin.name}:${name}` : name).replace(/\s+/g, "-");
}

function precedence({ path, boundary }: Origin): number {
  return boundary ? dirname(dirname(path)).length : 0;
}

async function readCommand(scan: Scan, origin: Origin, name: string, dialect: Dialect): Promise<Template | undefined> {
  const file = readWholeSource(scan, origin);
  if (!file) return undefined;
  const { fields, body, problem } = await parseFrontMatter(file.text);
  if (problem) scan.warnings.push(`${file.source}: ${problem}`);
  const text = body.trim();
  const [firstLine = ""] = text.split("\n", 1);
  const template = dialect === "ai4j" && firstLine.startsWith("#") ? text.slice(firstLine.length).trim() : text;
  if (!template) return skipAndWarn(scan, origin, "it is empty");
  return {
    name,
    description: oneLine(printable(textField(fields, "description") || firstLine.replace(/^#+/, "")), 200),
    argumentHint: oneLine(printable(textField(fields, "argument-hint")), 200),
    source: file.source,
    dialect,
    template,
    inProject: origin.boundary !== undefined,
    plugin: origin.plugin,
    argumentNames: listField(fields, "arguments").flatMap((names) => names.split(/\s+/)),
    folder: dirname(origin.path),
    terms: termsOf(fields, origin, file),
  };
}
