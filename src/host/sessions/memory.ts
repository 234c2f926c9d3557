import type { Entry, Header } from "../../log/entries.ts";
import type { Blobs, SessionLog, SessionStore, SessionSummary } from "../../log/store.ts";
import { memoryBlobs } from "./blobs.ts";
import { branchCopy, chooseById, heldStorage, isMessage, newHeader, sessionLog, warnings } from "./session-log.ts";
import { promptLine } from "./summary.ts";

type StoredSession = { id: string; header: Header; entries: Entry[]; blobs: Blobs; inUse: boolean };

export function memoryStore(): SessionStore {
  /** In the order of their last change. */
  const sessions = new Set<StoredSession>();
  const saved = (): StoredSession[] => [...sessions].filter((session) => session.entries.some(isMessage)).reverse();

  function take(session: StoredSession, notes: string[] = []): SessionLog {
    const held = heldStorage(session.entries);
    const add = (entry: Entry): Entry => {
      sessions.delete(session);
      sessions.add(session);
      return held.add(entry);
    };
    const close = (): void => {
      session.inUse = false;
    };
    session.inUse = true;
    sessions.add(session);
    return sessionLog(session.header, undefined, { ...held, add, close }, session.blobs, warnings(notes));
  }

  function begin(header: Header, entries: Entry[], parent?: SessionLog, notes?: string[]): SessionLog {
    return take({ id: header.id, header, entries, blobs: memoryBlobs(parent?.blobs), inUse: false }, notes);
  }

  function peek(ref: string): SessionLog {
    const { header, entries, blobs } = chooseById(saved(), ref);
    return sessionLog(header, undefined, heldStorage([...entries]), blobs);
  }

  function list(cwd?: string): SessionSummary[] {
    return saved()
      .filter(({ header }) => !header.subagent && (cwd === undefined || header.cwd === cwd))
      .map(summarise);
  }

  return {
    create: (cwd, parent) => begin(newHeader(cwd, parent, "subagent"), []),
    open(ref, cwd) {
      const session = chooseById(saved(), ref);
      if (!session.inUse) return take(session);
      const source = peek(ref);
      const header = newHeader(cwd ?? source.header.cwd, source);
      const note = `Session ${session.id} is in use, so this goes on as a fork, ${header.id}.`;
      return begin(header, [...branchCopy(source, undefined)], source, [note]);
    },
    peek,
    fork(source, cwd, leafId) {
      const entries = [...branchCopy(source, leafId)];
      return begin(newHeader(cwd, source), entries, source, [...source.warnings]);
    },
    latest: (cwd) => list(cwd)[0]?.id,
    list,
  };
}

function summarise({ id, header, entries }: StoredSession): SessionSummary {
  return {
    id,
    file: undefined,
    cwd: header.cwd,
    name: entries.findLast((entry) => entry.type === "session_info")?.name || undefined,
    firstPrompt: promptLine(entries.find((entry) => promptLine(entry) !== undefined)) ?? "",
    modified: Date.parse(entries.at(-1)?.timestamp ?? header.timestamp),
    bytes: 0,
  };
}
