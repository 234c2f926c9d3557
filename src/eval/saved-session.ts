import type { Places } from "../host/places.ts";
import { fileStore } from "../host/sessions/store.ts";
import type { Entry } from "../log/entries.ts";
import { activeBranch, type SessionLog } from "../log/store.ts";

/** A saved session's active branch, oldest first, with its closed log. The session is not locked or changed. */
export function readSession({ weftHome }: Places, ref: string): { log: SessionLog; branch: Entry[] } {
  const log = fileStore(weftHome).peek(ref);
  try {
    return { log, branch: activeBranch(log) };
  } finally {
    log.close();
  }
}
