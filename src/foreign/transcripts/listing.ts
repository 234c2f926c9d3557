import { statSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import { recordOn } from "../../host/sessions/file-tape.ts";
import { linesBackward, withSource } from "../../host/sessions/lines.ts";
import { chooseById } from "../../host/sessions/session-log.ts";
import { promptLine } from "../../host/sessions/summary.ts";
import type { Header } from "../../log/entries.ts";
import type { LogRecord } from "../../log/records.ts";
import type { OfferedSession } from "../../log/store.ts";
import { asString } from "../../parse/fields.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { codexHome } from "../homes.ts";
import { claudeFiles, codexFiles, idInFileName, isSubagentFile } from "./files.ts";
import { conversationIn } from "./read.ts";
import { recordsIn } from "./records.ts";
import { entriesOf } from "./steps.ts";

/** How many lines are read for the first prompt. Each number is tried only if the one before was too few. */
const HEAD_LINES = [12, 100, 2000];
/** Claude Code repeats a session's title near the end of the file. */
const TAIL_BYTES = 64 * 1024;

/** A list offers what can be read. Opening a session, or `weft replay`, says what is wrong with the rest. */
function ignore(): void {}

function sessionFiles(places: Places, cwd?: string): string[] {
  return [...claudeFiles(places, ignore, cwd).filter((file) => !isSubagentFile(file)), ...codexFiles(places, ignore)];
}

/** The file of the session whose id is `ref`, or starts with it. */
export function findTranscript(places: Places, ref: string): string {
  const candidates = sessionFiles(places).map((file) => ({ id: idInFileName(file), file }));
  return chooseById(candidates, ref).file;
}

/** Claude Code's and Codex's sessions that have a prompt: those made in `cwd`, or else all. Subagents are left out. */
export function listTranscripts(places: Places, cwd?: string): OfferedSession[] {
  const nameOf = transcriptNamer(places);
  return sessionFiles(places, cwd).flatMap((file) => orUndefined(() => summaryOf(file, cwd, nameOf)) ?? []);
}

function summaryOf(file: string, wanted: string | undefined, nameOf: TranscriptNamer): OfferedSession | undefined {
  for (const count of HEAD_LINES) {
    const conversation = conversationIn(firstRecords(file, count));
    if (!conversation?.cwd && count === HEAD_LINES[0]) continue;
    if (!conversation || (wanted !== undefined && conversation.cwd !== wanted)) return undefined;
    const { agent, cwd, isSubagent, steps } = conversation;
    if (isSubagent && agent === "codex") return undefined;
    const firstPrompt = isSubagent ? undefined : entriesOf(steps).map(promptLine).find(Boolean);
    if (!firstPrompt) continue;
    const { mtimeMs, size } = statSync(file);
    const name = nameOf(file, conversation);
    return { id: idInFileName(file), file, cwd, name, firstPrompt, modified: Math.round(mtimeMs), bytes: size, agent };
  }
  return undefined;
}

function* firstRecords(file: string, count: number): Generator<LogRecord, undefined> {
  let left = count;
  for (const record of recordsIn(file, ignore)) {
    yield record;
    if (--left === 0) return;
  }
}

/** Gives the name that its agent gave a session, if any. */
export type TranscriptNamer = (file: string, session: Pick<Header, "agent" | "id">) => string | undefined;

export function transcriptNamer(places: Places): TranscriptNamer {
  const threads = threadNames(places);
  return (file, { agent, id }) => (agent === "codex" ? threads.get(id) : orUndefined(() => titleOf(file)));
}

/** The title that the user gave a session of Claude Code's, or else the one that its model wrote. */
function titleOf(file: string): string | undefined {
  return withSource(file, (source) => {
    const size = source.size();
    const lines = [...linesBackward(source, Math.max(0, size - TAIL_BYTES), size)];
    const titles = lines.filter(({ bytes }) => bytes.includes('-title"')).map(recordOn);
    const all = [...titles.map((title) => title?.customTitle), ...titles.map((title) => title?.aiTitle)];
    return all.map(asString).find(Boolean);
  });
}

/** The names of Codex's threads, by their ids. */
function threadNames(places: Places): Map<string, string> {
  const index = join(codexHome(places), "session_index.jsonl");
  const records = orUndefined(() => [...recordsIn(index, ignore)]) ?? [];
  return new Map(records.flatMap(({ id, thread_name: name }) => (name ? [[asString(id), asString(name)]] : [])));
}
