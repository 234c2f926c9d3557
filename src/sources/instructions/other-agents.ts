import { basename, dirname, join } from "node:path";
import { isInside } from "../../host/paths.ts";
import { readSettingsFile } from "../../host/text/json-file.ts";
import { asTexts, fieldAt } from "../../parse/fields.ts";
import { type FileOwner, homeOf } from "../owners.ts";
import { findFile, findFileIn, foldersDownTo } from "../paths.ts";
import { filesUnder, type Origin, resourceFolders, type Scan } from "../scan.ts";
import { addWithImports, type InstructionScan } from "./documents.ts";
import { addFile, admits } from "./files.ts";
import { type PathRule, readRule } from "./rules.ts";

const layer = "instruction-files";

/**
 * Adds Cursor's, Copilot's and Gemini CLI's instructions, unless the project has an `AGENTS.md` or a `CLAUDE.md`.
 * Returns the rules that apply only to some paths, and those that the model opens by their description.
 */
export async function addOtherInstructions(
  scan: InstructionScan,
): Promise<{ scoped: PathRule[]; onRequest: Origin[] }> {
  const { root, places } = scan;
  const rival = scan.documents.find(
    ({ real, source }) => isInside(root, real) && /^(agents(\.override)?|claude)\.md$/i.test(basename(source)),
  )?.source;
  const folders = foldersDownTo(places.workspace, root).filter((folder) => folder !== places.userHome);
  const names = await geminiNames(scan, folders);
  if (scan.others.switches?.gemini ?? !rival) scan.geminiNames = names;
  for (const folder of folders) {
    const files: (readonly [FileOwner, string | undefined])[] = [
      ["cursor", findFile(folder, ".cursorrules")],
      ["copilot", findFileIn(join(folder, ".github"), "copilot-instructions.md")],
      ...names.map((name) => ["gemini", findFile(folder, name)] as const),
    ];
    for (const [agent, path] of files) {
      const origin: Origin | undefined = path ? { path, layer, boundary: root } : undefined;
      if (origin && admits(scan, agent, origin, rival))
        addFile(scan, origin, { reason: "another agent's instructions for this project", rank: 2 });
    }
  }

  const scoped: PathRule[] = [];
  const onRequest: Origin[] = [];
  const ruleFolders: [FileOwner, Parameters<typeof resourceFolders>[2]][] = [
    ["cursor", { project: [".cursor/rules"], user: [] }],
    ["copilot", { project: [".github/instructions"], user: [join(homeOf(scan, "copilot"), "instructions")] }],
  ];
  for (const [agent, wanted] of ruleFolders) {
    for (const folder of resourceFolders(scan, layer, wanted).reverse()) {
      const bases = [folder.boundary ? dirname(dirname(folder.path)) : root];
      for (const origin of filesUnder(scan, folder, /\.mdc?$/i)) {
        const rule = admits(scan, agent, origin, rival) ? await readRule(scan, origin, bases) : undefined;
        if (rule?.onRequest) onRequest.push(origin);
        else if (rule?.globs.length === 0) addWithImports(scan, origin, rule.document);
        else if (rule) scoped.push(rule);
      }
    }
  }
  return { scoped, onRequest };
}

/** Its setting `context.fileName` may change the name. Only Markdown is taken, and only what weft does not read anyway. */
async function geminiNames(scan: Scan, folders: string[]): Promise<string[]> {
  let names = ["GEMINI.md"];
  for (const folder of [homeOf(scan, "gemini"), ...folders.map((each) => join(each, ".gemini"))]) {
    const { value } = (await readSettingsFile(join(folder, "settings.json"))) ?? {};
    const given = asTexts(fieldAt(value, "context", "fileName") ?? fieldAt(value, "contextFileName"));
    if (given.length > 0) names = given;
  }
  return names.filter((name) => /^(?!(agents|claude)\.md$)[^\\/]+\.md$/i.test(name));
}
