import { join } from "node:path";
import { skippedPart } from "../context/prompt.ts";
import { INSTRUCTION_FILES } from "../context/wording.ts";
import type { PromptPart } from "../log/facts.ts";
import type { NamedAgent } from "./agents.ts";
import { agentParts, findAgents, isForked } from "./agents.ts";
import { addDocument, addWithImports, INDEX_LIMIT, type InstructionScan } from "./instructions/documents.ts";
import { addFolderInstructions, addUserInstructions } from "./instructions/files.ts";
import { fit } from "./instructions/fit.ts";
import { type RulesFor, rulesOnTouch } from "./instructions/on-touch.ts";
import { addOtherInstructions } from "./instructions/other-agents.ts";
import { findRules, type PathRule } from "./instructions/rules.ts";
import { findSystemFile, type SystemFile } from "./instructions/system-files.ts";
import { withoutComments } from "./markdown.ts";
import { INDEX_NAME, memoryFolders } from "./memory/folders.ts";
import { isPresent } from "./paths.ts";
import { allowReading, type Origin, readSource, type Scan, startScan } from "./scan.ts";
import { skillParts } from "./skills/skill-list.ts";
import { findSkills, type Skill } from "./skills/skills.ts";

type SourceOptions = Pick<Scan, "places" | "trusted" | "ignores" | "guards"> & {
  /** The model's context window, in tokens. */
  window: number;
  /** False leaves out instruction files, rules and the memory index. */
  contextFiles: boolean;
  skillDirectories: readonly string[];
  others?: Scan["others"];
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
  agents: NamedAgent[];
  /** Files and folders outside the workspace that the prompt may send the model to read. */
  readable: string[];
  rulesFor: RulesFor;
};

/** Finds everything on disk that shapes the prompt. A bad file never stops it: each becomes a part with its reason. */
export async function loadSources(options: SourceOptions): Promise<Sources> {
  const { places, window, trusted, contextFiles, ignores, guards } = options;
  const scan: InstructionScan = {
    ...startScan(places, trusted, options.others),
    ignores,
    guards,
    documents: [],
    known: new Map(),
  };
  const system = findSystemFile(scan, "SYSTEM.md");
  const appendSystem = findSystemFile(scan, "APPEND_SYSTEM.md");
  const { scoped, onRequest } = contextFiles ? await addInstructions(scan) : { scoped: [], onRequest: [] };
  const skills = await findSkills(scan, options.skillDirectories, onRequest);
  const agents = await findAgents(scan);
  const parts = [
    ...skillParts(
      skills.filter((skill) => !isForked(skill)),
      places,
      window,
      scan.warnings,
    ),
    ...agentParts(agents, skills, window),
    ...fit(scan.documents, window, scan.warnings),
    ...scoped.map(deferred),
    ...(contextFiles ? [] : [TURNED_OFF]),
    ...scan.skipped,
  ];
  const seen = new Set([system?.source, appendSystem?.source]);
  return {
    system,
    appendSystem,
    // A file that is both imported and found is listed once: the note that its duplicate was skipped is dropped.
    parts: parts.filter(({ source, text }) => (text !== "" || !seen.has(source)) && seen.add(source)),
    warnings: [...new Set(scan.warnings)],
    untrusted: [...new Set(scan.untrusted)],
    skills,
    agents,
    readable: [...scan.readable],
    rulesFor: contextFiles ? rulesOnTouch(scan, scoped, window) : async () => ({ notices: [], warnings: [] }),
  };
}

const TURNED_OFF = skippedPart("instruction-files", "instruction files", "turned off by --no-context-files");

/** Adds the instructions that always apply, the most general first. Returns the rules that do not. */
async function addInstructions(scan: InstructionScan): Promise<{ scoped: PathRule[]; onRequest: Origin[] }> {
  const rules = await findRules(scan);
  const always = rules.filter(({ globs }) => globs.length === 0);
  addUserInstructions(scan);
  for (const { origin, document } of always) if (!origin.boundary) addWithImports(scan, origin, document);
  addFolderInstructions(scan);
  const others = await addOtherInstructions(scan);
  for (const { origin, document } of always) if (origin.boundary) addWithImports(scan, origin, document);
  addMemoryIndexes(scan);
  const scoped = [...rules.filter(({ globs }) => globs.length > 0), ...others.scoped];
  for (const { origin } of scoped) allowReading(scan, origin.path);
  return { ...others, scoped };
}

function addMemoryIndexes(scan: InstructionScan): void {
  for (const { path, scope, owner } of Object.values(memoryFolders(scan))) {
    // weft's own folders may be made later in the session.
    if (!owner || isPresent(path)) allowReading(scan, path);
    const origin: Origin = { path: join(path, INDEX_NAME), layer: "instruction-files" };
    const file = isPresent(origin.path) ? readSource(scan, origin) : undefined;
    if (!file) continue;
    addDocument(scan, origin, {
      ...file,
      text: withoutComments(file.text),
      title: INSTRUCTION_FILES.memoryIndex,
      scope: INSTRUCTION_FILES.memoryScope,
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
