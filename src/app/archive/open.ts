import type { Places } from "../../host/places.ts";
import { NoSuchSession, type OfferedSession, type SessionLog, type SessionStore } from "../../log/store.ts";

// A session is looked for in the store first, so the readers of other agents' transcripts load only when it is not there.

/** Opens any agent's session without taking it or changing it. What is appended stays in memory. */
export async function peekSession(store: SessionStore, places: Places, ref: string): Promise<SessionLog> {
  try {
    return store.peek(ref);
  } catch (error) {
    if (!(error instanceof NoSuchSession)) throw error;
    return (await import("./transcript.ts")).peekTranscript(places, ref);
  }
}

/** Opens a session for writing. Another agent's transcript is never written to, so it goes on as a fork. */
export async function openSession(store: SessionStore, places: Places, ref: string): Promise<SessionLog> {
  try {
    return store.open(ref, places.workspace);
  } catch (error) {
    if (!(error instanceof NoSuchSession)) throw error;
    return forkSession(store, places, ref);
  }
}

/** A new session in the workspace, with a copy of the active branch of any agent's session. */
export async function forkSession(store: SessionStore, places: Places, ref: string): Promise<SessionLog> {
  const source = await peekSession(store, places, ref);
  try {
    return store.fork(source, places.workspace);
  } finally {
    source.close();
  }
}

/** The sessions that one can go on with, weft's, Claude Code's and Codex's: those of `cwd`, or else all. Newest first. */
export async function offeredSessions(store: SessionStore, places: Places, cwd?: string): Promise<OfferedSession[]> {
  const { listTranscripts } = await import("../../foreign/transcripts/listing.ts");
  return [...store.list(cwd), ...listTranscripts(places, cwd)].sort((a, b) => b.modified - a.modified);
}
