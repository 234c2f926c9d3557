import { join } from "node:path";
import { namesIn } from "../../host/paths.ts";
import { readSettingsFile, type SettingsFile } from "../../host/text/json-file.ts";
import { readText } from "../../host/text/text-file.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isRecord } from "../../parse/parse.ts";
import { claudeHome } from "../homes.ts";
import type { PathAnchors } from "./path-patterns.ts";
import { type Offer, type Reading, warnOfFault, warnOfUnused } from "./setup.ts";

/** One of Claude Code's settings files. `folder` is the project folder that it belongs to, or else the workspace. */
export type ClaudeFile = SettingsFile & {
  path: string;
  scope: Offer["scope"];
  managed: boolean;
  folder: string;
  anchors: PathAnchors;
};

type Candidate = Omit<ClaudeFile, keyof SettingsFile>;

/** A variable that holds a credential, and its value. A `PROJECT_KEY` is no secret. */
const SECRET_VARIABLE =
  /"(?:\w*_)?(?:token|secret|password|(?:api|access|secret)_?key|token_bedrock|custom_headers)"\s*:\s*"([^"\n$][^"\n]*)"/gi;

/** Weakest first: the user's, the project's from its top down, and the administrator's. */
function candidates({ places, folders }: Reading, managedFolder: string): Candidate[] {
  const { workspace } = places;
  const home = claudeHome(places);
  const general = (path: string, origin: string, managed: boolean): Candidate => ({
    path,
    scope: "home",
    managed,
    folder: workspace,
    anchors: { workspace, origin, bases: [...new Set([folders[0] ?? workspace, workspace])] },
  });
  const dropIns = (orUndefined(() => namesIn(join(managedFolder, "managed-settings.d"))) ?? []).sort();
  return [
    general(join(home, "settings.json"), home, false),
    ...folders.flatMap((folder) =>
      ["settings.json", "settings.local.json"].map((name) => ({
        path: join(folder, ".claude", name),
        scope: "folder" as const,
        managed: false,
        folder,
        anchors: { workspace, origin: folder, bases: [folder] },
      })),
    ),
    ...["managed-settings.json", ...dropIns.map((name) => join("managed-settings.d", name))]
      .filter((name) => name.endsWith(".json"))
      .map((name) => general(join(managedFolder, name), workspace, true)),
  ];
}

/** The credentials in the settings files. They are searched as text, so that those of a broken file are found too. */
export function claudeKeys(reading: Reading, managedFolder: string): string[] {
  const texts = candidates(reading, managedFolder).map(({ path }) => readText(path) ?? "");
  return texts.flatMap((text) => [...text.matchAll(SECRET_VARIABLE)].flatMap((match) => match[1] ?? []));
}

/** The files that exist, weakest first. */
export async function readClaudeFiles(reading: Reading, managedFolder: string): Promise<ClaudeFile[]> {
  const files: ClaudeFile[] = [];
  for (const candidate of candidates(reading, managedFolder)) {
    const { path } = candidate;
    const file = files.some((known) => known.path === path) ? undefined : await readSettingsFile(path);
    if (!file) continue;
    if (file.problem)
      warnOfFault(reading, path, `${file.problem}. Until then only the deny and ask rules that can be made out hold`);
    else if (!isRecord(file.value)) warnOfUnused(reading, path, "the settings must be one JSON object, in braces");
    for (const repeat of file.repeats) warnOfFault(reading, path, repeat);
    files.push({ ...file, ...candidate, value: file.problem ? {} : file.value });
  }
  return files;
}
