import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { jsonDigest } from "../../host/digest.ts";
import { realPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { writePrivateJson } from "../../host/text/private-file.ts";
import { readVersioned } from "../../host/text/versioned-file.ts";
import { statOf } from "../../sources/paths.ts";
import { messageOf } from "../../text/strings.ts";
import type { Runtime } from "../session/runtime.ts";

// The folders that `/add-dir` has opened last as long as their session. Like approvals they are kept in the weft home and
// not in the log, since a session file may come from anyone, and must grant nothing.

const VERSION = 1;

type Owner = Pick<Runtime, "places" | "log" | "events">;

function folderIn({ weftHome }: Places): string {
  return join(weftHome, "added-folders");
}

function fileFor(places: Places, sessionFile: string): string {
  return join(folderIn(places), `${jsonDigest(realPath(sessionFile)).slice(0, 32)}.json`);
}

/** One that has gone, or that a link has replaced, is left out. The user is told of each. */
export function loadAddedFolders({ places, log, events }: Owner): string[] {
  // Naming the file loads `node:crypto`, which most starts can do without.
  if (!log.file || !statOf(folderIn(places))) return [];
  const saved = readVersioned(fileFor(places, log.file), VERSION, z.object({ paths: z.array(z.string()) }));
  if (!saved) return [];
  if ("problem" in saved) {
    events.warn(`The folders of /add-dir were not opened again. ${saved.problem}`);
    return [];
  }
  return saved.value.paths.filter((path) => {
    const isThere = realPath(path) === path && statOf(path)?.isDirectory() === true;
    if (isThere) events.emit({ type: "notice", level: "info", text: `${path} is open again. /add-dir off closes it.` });
    else events.warn(`${path} was open in this session, but that folder is no longer there.`);
    return isThere;
  });
}

export function saveAddedFolders({ places, log, events }: Owner, paths: readonly string[]): void {
  if (!log.file) return;
  const file = fileFor(places, log.file);
  try {
    if (paths.length > 0) writePrivateJson(file, { version: VERSION, paths });
    else rmSync(file, { force: true });
  } catch (error) {
    events.warn(`The open folders were not saved, so this holds only until you quit. ${messageOf(error)}`);
  }
}
