import type { Places } from "../../host/places.ts";
import { fileStore } from "../../host/sessions/store.ts";
import type { AGENT_NAMES, Entry, Header } from "../../log/entries.ts";
import { splitBranches } from "../../log/store.ts";
import { peekSession } from "./open.ts";

export type AgentName = keyof typeof AGENT_NAMES;

/** A saved session of any agent's, read whole. */
export type RecordedSession = {
  agent: AgentName;
  file: string;
  header: Header;
  /** The active branch, oldest first. */
  branch: Entry[];
  /** The entries of the other branches. They were paid for too. */
  abandoned: Entry[];
  warnings: readonly string[];
};

/** Reads the session that a path or an id names. It is not locked or changed. */
export async function readSession(places: Places, ref: string): Promise<RecordedSession> {
  const log = await peekSession(fileStore(places.weftHome), places, ref);
  try {
    const { header, file = ref, warnings } = log;
    const { branch, abandoned } = splitBranches(log);
    // Only weft stores facts.
    const agent = header.agent ?? (branch.some(({ type }) => type === "custom") ? "weft" : "pi");
    return { agent, file, header, branch, abandoned, warnings };
  } finally {
    log.close();
  }
}
