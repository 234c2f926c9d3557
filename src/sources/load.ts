import { join } from "node:path";
import type { Places } from "../host/places.ts";
import type { PromptPart } from "../log/facts.ts";
import { INDEX_LIMIT, newShelf, type Shelf, shelve, shelveWithImports } from "./instructions/documents.ts";
import { shelveFolderInstructions, shelveUserInstructions } from "./instructions/files.ts";
import { fit } from "./instructions/fit.ts";
import { type RulesFor, watchTouches } from "./instructions/on-touch.ts";
import { findRules, type PathRule } from "./instructions/rules.ts";
import { findSystemFile, type SystemFile } from "./instructions/system-files.ts";
import { withoutComments } from "./markdown.ts";
import { INDEX_NAME, memoryFolders } from "./memory/folders.ts";
import { isPresent } from "./paths.ts";
import { allowReading, type Origin, readSource, type Survey, startSurvey } from "./scan.ts";
import { skillParts } from "./skills/skill-list.ts";
import { findSkills, type Skill } from "./skills/skills.ts";

export type SourceOptions = {
  places: Places;
  /** The model's context window, in tokens. */
  window: number;
  trusted: boolean;
  /** False leaves out instruction files, rules and the memory index. */
  contextFiles: boolean;
  skillDirectories: readonly string[];
  /** Whether `.weftignore` hides an absolute path. */
  ignores?(path: string): boolean;
  guards?: Survey["guards"];
};

export type Sources = {
  system?: SystemFile;
  appendSystem?: SystemFile;
  /** Within a layer they are in the order to send. Unchanged files give the same parts. */
  parts: PromptPart[];
  warnings: string[];
  /** The sources that are left out until the folder is trusted. */
  untrusted: string[];
  skills: Skill[];
  /** Files and folders outside the workspace that the prompt may send the model to read. */
  readable: string[];
  rulesFor: RulesFor;
};

/** Finds everything on disk that shapes the prompt. A bad file never stops it: each becomes a part with its reason. */
export async function loadSources(options: SourceOptions): Promise<Sources> {
  const { places, window, contextFiles } = options;
  const survey = { ...startSurvey(places, options.trusted), ignores: options.ignores, guards: options.guards };
  const system = findSystemFile(survey, "SYSTEM.md");
  const appendSystem = findSystemFile(survey, "APPEND_SYSTEM.md");
  const skills = await findSkills(survey, options.skillDirectories);
  const shelf = newShelf();
  const scoped = contextFiles ? await shelveAll(survey, shelf) : [];
  const parts = [
    ...skillParts(skills, places, window, survey.warnings),
    ...fit(shelf.documents, window, survey.warnings),
    ...scoped.map(deferred),
    ...(contextFiles ? [] : [TURNED_OFF]),
    ...survey.skipped,
  ];
  const seen = new Set([system?.source, appendSystem?.source]);
  return {
    system,
    appendSystem,
    // A file can be met twice, as when it is both imported and found. What was done with it comes first.
    parts: parts.filter(({ source, text }) => (text !== "" || !seen.has(source)) && seen.add(source)),
    warnings: [...new Set(survey.warnings)],
    untrusted: [...new Set(survey.untrusted)],
    skills,
    readable: [...survey.readable],
    rulesFor: contextFiles ? watchTouches(survey, shelf, scoped, window) : async () => ({ notices: [], warnings: [] }),
  };
}

const TURNED_OFF: PromptPart = {
  layer: "instruction-files",
  source: "instruction files",
  text: "",
  status: "skipped",
  reason: "turned off by --no-context-files",
};

/** Shelves what always applies, general first, and returns the rules that wait for a path. */
async function shelveAll(survey: Survey, shelf: Shelf): Promise<PathRule[]> {
  const rules = await findRules(survey);
  const always = rules.filter(({ globs }) => globs.length === 0);
  shelveUserInstructions(survey, shelf);
  for (const { origin, document } of always) if (!origin.boundary) shelveWithImports(survey, shelf, origin, document);
  shelveFolderInstructions(survey, shelf);
  for (const { origin, document } of always) if (origin.boundary) shelveWithImports(survey, shelf, origin, document);
  shelveMemoryIndexes(survey, shelf);
  const scoped = rules.filter(({ globs }) => globs.length > 0);
  for (const { origin } of scoped) allowReading(survey, origin.path);
  return scoped;
}

function shelveMemoryIndexes(survey: Survey, shelf: Shelf): void {
  for (const { path, scope, owner } of Object.values(memoryFolders(survey.places, survey.repository))) {
    // weft's own folders may be made later in the session.
    if (!owner || isPresent(path)) allowReading(survey, path);
    const origin: Origin = { path: join(path, INDEX_NAME), layer: "instruction-files" };
    const file = isPresent(origin.path) ? readSource(survey, origin) : undefined;
    if (!file) continue;
    shelve(survey, shelf, origin, {
      ...file,
      text: withoutComments(file.text),
      title: "Memory index",
      scope: "notes from earlier sessions that may be out of date",
      reason: `${owner ?? "weft"}'s memory of ${scope === "user" ? "you" : "this project"}`,
      rank: 0,
      limit: INDEX_LIMIT,
    });
  }
}

function deferred({ document, globs }: PathRule): PromptPart {
  const reason = `arrives when a tool touches ${globs.join(", ")}`;
  return { layer: "instruction-files", source: document.source, text: "", status: "deferred", reason };
}
