import { join } from "node:path";
import { findFile } from "../paths.ts";
import { type Origin, readWholeSource, type Scan, skipQuietly, skipUntrusted } from "../scan.ts";

export type SystemFile = { source: string; text: string };

/** The first usable `SYSTEM.md` or `APPEND_SYSTEM.md`: the project's if it is trusted, else the user's. */
export function findSystemFile(scan: Scan, name: string): SystemFile | undefined {
  const { workspace, userHome, weftHome, piHome } = scan.places;
  const inProject = workspace === userHome ? [] : [join(workspace, ".weft"), join(workspace, ".pi")];
  let found: SystemFile | undefined;
  for (const folder of new Set([...inProject, weftHome, piHome])) {
    const path = findFile(folder, name);
    if (!path) continue;
    const origin: Origin = { path, layer: "role" };
    if (found) skipQuietly(scan, origin, `${found.source} is used in its place`);
    else if (scan.trusted || folder === weftHome || folder === piHome) found = read(scan, origin);
    else skipUntrusted(scan, origin, "it changes the system prompt");
  }
  return found;
}

function read(scan: Scan, origin: Origin): SystemFile | undefined {
  const file = readWholeSource(scan, origin);
  if (!file) return undefined;
  const text = file.text.trim();
  return text ? { source: file.source, text } : skipQuietly(scan, origin, "it is empty");
}
