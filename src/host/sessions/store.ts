import { statSync } from "node:fs";
import { join } from "node:path";
import { AGENT_NAMES, type Entry, type Header } from "../../log/entries.ts";
import type { SessionLog, SessionStore } from "../../log/store.ts";
import type { Warn } from "../../log/tree.ts";
import { isInside, realPath } from "../paths.ts";
import { errorCode } from "../text/text-file.ts";
import { fileBlobs, noteSessionElsewhere } from "./blobs.ts";
import { fileFor, findSession, summaries } from "./listing.ts";
import { readSessionFile } from "./reader.ts";
import {
  branchCopy,
  heldStorage,
  isMessage,
  newHeader,
  type Storage,
  sessionLog,
  uncompactedCopy,
  type Warnings,
  warnings,
} from "./session-log.ts";
import { createWriter, openWriter, saveError } from "./writer.ts";

export function fileStore(weftHome: string): SessionStore {
  const root = join(weftHome, "sessions");
  const blobs = fileBlobs(join(weftHome, "blobs"));

  function logOf(header: Header, file: string, storage: Storage, problems: Warnings, known?: Entry[]): SessionLog {
    try {
      return sessionLog(header, file, storage, blobs, problems, known);
    } catch (error) {
      storage.close();
      throw error;
    }
  }

  function peek(ref: string): SessionLog {
    const file = findSession(root, ref);
    const { header, snapshot } = readSessionFile(file);
    const problems = warnings();
    return logOf(header, file, snapshot(problems.add), problems);
  }

  /** `entries` is an array only if it has no compaction, so that it need not be read back. */
  function begin(
    header: Header,
    entries: Entry[] | Generator<Entry, undefined>,
    notes?: string[],
    source?: SessionLog,
  ): SessionLog {
    const file = fileFor(root, header);
    const problems = warnings(notes);
    const storage = newStorage(file, header, entries[Symbol.iterator](), problems.add);
    for (const warning of source?.warnings ?? []) problems.add(warning);
    return logOf(header, file, storage, problems, Array.isArray(entries) ? entries : undefined);
  }

  function fork(source: SessionLog, cwd: string, leafId?: string | null, why?: string): SessionLog {
    const header = newHeader(cwd && realPath(cwd), source);
    const { agent, cwd: origin } = source.header;
    const reason = agent ? `is a session of ${AGENT_NAMES[agent]}'s` : why;
    const notes = reason ? [`${source.file} ${reason}, so this goes on as a fork, ${header.id}.`] : [];
    if (agent && origin && origin !== header.cwd)
      notes.push(`It was recorded in ${origin}, and goes on in ${header.cwd}.`);
    const whole = leafId === undefined ? uncompactedCopy(source) : undefined;
    return begin(header, whole ?? branchCopy(source, leafId), notes, source);
  }

  return {
    create: (cwd, parent) => begin(newHeader(realPath(cwd), parent, "subagent"), []),
    open(ref, cwd) {
      const file = findSession(root, ref);
      const { header, start, readOnlyReason } = readSessionFile(file);
      const problems = warnings();
      if (!isInside(realPath(root), file)) noteSessionElsewhere(weftHome, file);
      const taken = readOnlyReason ?? tryOpenWriter(file, start, problems.add);
      if (typeof taken === "string") return fork(peek(file), cwd ?? header.cwd, undefined, taken);
      return logOf(header, file, taken, problems);
    },
    peek,
    fork: (source, cwd, leafId) => fork(source, cwd, leafId),
    latest: (cwd) => summaries(root, cwd).next().value?.file,
    list: (cwd) => [...summaries(root, cwd)],
  };
}

/** The file's writer, or why it cannot have one. */
function tryOpenWriter(file: string, start: number, warn: Warn): Storage | string {
  // Checked by hand, because root could open a read-only file for writing.
  if ((statSync(file).mode & 0o222) === 0) return "is read-only";
  try {
    return openWriter(file, start, warn) ?? "is in use by another weft";
  } catch (error) {
    if (["EACCES", "EPERM", "EROFS"].some((code) => code === errorCode(error))) return "is read-only";
    throw saveError(file, error);
  }
}

/** A new session that starts with `entries`. Its file is created only when it gets its first message. */
function newStorage(file: string, header: Header, entries: IterableIterator<Entry>, warn: Warn): Storage {
  const held: Entry[] = [];
  const waiting = heldStorage(held);
  let saved: Storage | undefined;
  function add(entry: Entry): Entry {
    if (saved) return saved.add(entry);
    if (!isMessage(entry)) return waiting.add(entry);
    saved = createWriter(file, header, chain(held, [entry], entries), warn);
    return entry;
  }
  for (const entry of entries) add(entry);
  return {
    add,
    forward: () => (saved ?? waiting).forward(),
    backward: (end) => (saved ?? waiting).backward(end),
    entryAt: (at) => (saved ?? waiting).entryAt(at),
    close: () => saved?.close(),
  };
}

function* chain(...lists: Iterable<Entry>[]): Generator<Entry, undefined> {
  for (const list of lists) yield* list;
}
