import { join } from "node:path";
import { findFile } from "../paths.ts";
import { type Origin, pass, readSource, type Survey, skip, withhold } from "../scan.ts";

export type SystemFile = { source: string; text: string };

/** The first usable `SYSTEM.md` or `APPEND_SYSTEM.md`: the project's if it is trusted, else the user's. */
export function findSystemFile(survey: Survey, name: string): SystemFile | undefined {
  const { workspace, userHome, weftHome, piHome } = survey.places;
  const inProject = workspace === userHome ? [] : [join(workspace, ".weft"), join(workspace, ".pi")];
  let found: SystemFile | undefined;
  for (const folder of new Set([...inProject, weftHome, piHome])) {
    const path = findFile(folder, name);
    if (!path) continue;
    const origin: Origin = { path, layer: "role" };
    if (found) pass(survey, origin, `${found.source} is used in its place`);
    else if (survey.trusted || folder === weftHome || folder === piHome) found = read(survey, origin);
    else withhold(survey, origin, "it changes the system prompt");
  }
  return found;
}

function read(survey: Survey, origin: Origin): SystemFile | undefined {
  const file = readSource(survey, origin);
  if (!file) return undefined;
  if (file.cut) return skip(survey, origin, "it is over 256 KB. Make it smaller");
  const text = file.text.trim();
  return text ? { source: file.source, text } : pass(survey, origin, "it is empty");
}
