import { peekSession } from "../app/archive/open.ts";
import type { Places } from "../host/places.ts";
import { fileStore } from "../host/sessions/store.ts";
import type { Entry } from "../log/entries.ts";
import { activeBranch, type SessionLog } from "../log/store.ts";

/** A saved session's active branch, oldest first, with its closed log. The session is not locked or changed. */
export async function readSession(places: Places, ref: string): Promise<{ log: SessionLog; branch: Entry[] }> {
  const log = await peekSession(fileStore(places.weftHome), places, ref);
  try {
    return { log, branch: activeBranch(log) };
  } finally {
    log.close();
  }
}
