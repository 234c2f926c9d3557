import { findTranscript } from "../../foreign/transcripts/listing.ts";
import { readTranscript } from "../../foreign/transcripts/read.ts";
import { realPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { memoryBlobs } from "../../host/sessions/blobs.ts";
import { isPath } from "../../host/sessions/listing.ts";
import { heldStorage, sessionLog, warnings } from "../../host/sessions/session-log.ts";
import { NoSuchSession, type SessionLog } from "../../log/store.ts";
import { UsageError } from "../../parse/parse.ts";
import { atListPrices } from "./list-prices.ts";

/** A transcript of Claude Code's or Codex's as a log in memory. `ref` is its path, its id or the start of that. */
export async function peekTranscript(places: Places, ref: string): Promise<SessionLog> {
  const file = realPath(isPath(ref) ? ref : findTranscript(places, ref));
  const problems = warnings();
  const found = readTranscript(places, file, problems.add);
  if (!found) {
    const message = `${file} is not a session of weft's, pi's, Claude Code's or Codex's`;
    const [damage] = problems.list;
    throw damage ? new UsageError(`${message}. ${damage}`) : new NoSuchSession(`${message}: no line holds a message.`);
  }
  const entries = await atListPrices(places, found.entries);
  return sessionLog(found.header, file, heldStorage(entries), memoryBlobs(), problems);
}
