import { statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { claudeFiles, codexFiles, isSubagentFile, transcriptsIn } from "../../foreign/transcripts/files.ts";
import { expandHome } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { SUBAGENTS } from "../../host/sessions/listing.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import { NoSuchSession } from "../../log/store.ts";
import type { Warn } from "../../log/tree.ts";
import { promptTokens } from "../../model/usage.ts";
import { usageOf } from "../../report/past.ts";
import { messageOf } from "../../text/strings.ts";
import { atListPrices } from "./list-prices.ts";
import { type RecordedSession, readSession } from "./recorded.ts";

export type SessionSearch = {
  /** Paths or ids, to take in place of all that can be found. One that cannot be read is an error. */
  refs?: readonly string[];
  /** Leaves out the sessions that were last used before this time, in Unix milliseconds. */
  since?: number;
};

/** `repeated` are its requests that an earlier session has had too, as a fork has its parent's. Count them there. */
export type FoundSession = RecordedSession & { repeated: ReadonlySet<Entry> };

/**
 * Reads one of the files of a search. A request with no recorded cost has its list price. `keys` name its requests, and
 * `seen` holds those of the files before it. There is no `session` if it has no request of its own, or is too old.
 */
export async function findSession(
  places: Places,
  file: string,
  { refs, since = 0 }: SessionSearch,
  seen: ReadonlySet<string>,
  warn: Warn,
): Promise<{ session?: FoundSession; keys: string[] }> {
  const session = await (refs ? readPriced : tryReadPriced)(places, file, warn);
  if (!session) return { keys: [] };
  const entries = [...session.branch, ...session.abandoned];
  const requests = entries.filter((entry) => replyOf(entry) ?? usageOf(entry));
  const repeated = new Set(requests.filter((entry) => seen.has(requestKey(entry))));
  const isRecent = since === 0 || entries.some(({ timestamp }) => Date.parse(timestamp) >= since);
  const keys = requests.map(requestKey);
  return isRecent && repeated.size < requests.length ? { session: { ...session, repeated }, keys } : { keys };
}

/** The file of every session of Claude Code's, Codex's, pi's and weft's on this machine that the search may want. */
export function everySession(
  places: Places,
  { refs, since = 0 }: SessionSearch,
  warn: Warn,
): { file: string; bytes: number }[] {
  if (refs) return refs.map((file) => ({ file, bytes: 0 }));
  return sessionFiles(places, warn).flatMap((file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.mtimeMs >= since ? { file, bytes: stats.size } : [];
  });
}

/** An original comes before its copies, as far as names tell: weft's forks last, and subagents after their sessions. */
function sessionFiles(places: Places, warn: Warn): string[] {
  const { weftHome, piHome, userHome, env } = places;
  const claude = claudeFiles(places, warn);
  const own = join(weftHome, "sessions");
  // A subagent of weft's has its usage in its parent's log too.
  const ownSubagents = join(own, SUBAGENTS);
  const piFolder = expandHome(env.PI_CODING_AGENT_SESSION_DIR || join(piHome, "sessions"), userHome);
  const files = [
    ...claude.filter((file) => !isSubagentFile(file)),
    ...claude.filter(isSubagentFile),
    ...codexFiles(places, warn),
    ...transcriptsIn(piFolder, 1, warn),
    ...transcriptsIn(own, 1, warn),
  ];
  // pi may have been pointed at weft's folder.
  return [...new Set(files)].filter((file) => !file.startsWith(ownSubagents + sep));
}

async function readPriced(places: Places, ref: string, warn: Warn): Promise<RecordedSession> {
  const session = await readSession(places, ref);
  for (const problem of session.warnings) warn(naming(session.file, problem));
  const branch = await atListPrices(places, session.branch);
  return { ...session, branch, abandoned: await atListPrices(places, session.abandoned) };
}

function tryReadPriced(places: Places, file: string, warn: Warn): Promise<RecordedSession | undefined> {
  return readPriced(places, file, warn).catch((error) => {
    // Claude Code leaves many files that hold only titles or settings.
    if (!(error instanceof NoSuchSession)) warn(naming(file, messageOf(error)));
    return undefined;
  });
}

/** The problem, with the file in front unless it names that already. */
export function naming(file: string, problem: string): string {
  return problem.includes(basename(file)) ? problem : `${file}: ${problem}`;
}

/** The same for each copy of a request. Some servers give every reply one id, so its size is part of the key. */
function requestKey(entry: Entry): string {
  const { responseId } = entry.type === "usage" ? entry : (replyOf(entry) ?? {});
  const usage = usageOf(entry);
  return `${responseId ?? entry.id + entry.timestamp} ${usage && promptTokens(usage)}`;
}
