import { everySession, type FoundSession, type SessionSearch } from "../../app/archive/every-session.ts";
import type { AgentName } from "../../app/archive/recorded.ts";
import { type TranscriptNamer, transcriptNamer } from "../../foreign/transcripts/listing.ts";
import type { Places } from "../../host/places.ts";
import { promptLine } from "../../host/sessions/summary.ts";
import { replyOf } from "../../log/entries.ts";
import type { Dollars } from "../../model/usage.ts";
import { oneLine } from "../../text/strings.ts";
import { type CostByCause, totalOf } from "./causes.ts";
import { type Replay, readBasis, replaySession } from "./replay.ts";
import { costsWithWeft, type Spending, spendingOf } from "./spending.ts";

/** How far a survey goes: what was `spent`, also what the default policy would have `saved`, or a whole `replay`. */
export type SurveyDepth = "spent" | "saved" | "replay";

export type SurveyedSession = Spending & {
  file: string;
  id: string;
  agent: AgentName;
  /** Its name, or else the start of its first prompt. */
  title: string;
  project: string;
  /** What the default policy would have cost. With the depth `spent`, or if weft ran the session, it equals `costs`. */
  withWeft: CostByCause;
  saved: Dollars;
  /** It is also missing if no reply is on the active branch. */
  replay?: Replay;
};

const TITLE_LENGTH = 70;

/** Goes through each session on this machine. */
export async function* survey(
  places: Places,
  search: SessionSearch,
  depth: SurveyDepth,
): AsyncGenerator<SurveyedSession, undefined> {
  const nameOf = transcriptNamer(places);
  for await (const session of everySession(places, search)) {
    const { file, agent, header, branch } = session;
    const basis = await readBasis(places, session, {});
    const spending = spendingOf(session, basis);
    const { costs: withWeft, saved } =
      depth === "spent" || agent === "weft"
        ? { costs: spending.costs, saved: 0 }
        : await costsWithWeft(session, basis, spending);
    const replay = depth === "replay" && branch.some(replyOf) ? await replaySession(session, basis) : undefined;
    const about = { file, id: header.id, agent, title: titleOf(session, nameOf), project: header.cwd };
    yield { ...about, ...spending, withWeft, saved, replay };
  }
}

function titleOf({ file, header, branch }: FoundSession, nameOf: TranscriptNamer): string {
  const name = header.agent ? nameOf(file, header) : branch.findLast((entry) => entry.type === "session_info")?.name;
  const title = oneLine(name || promptLine(branch.find(promptLine)) || "", TITLE_LENGTH);
  // A slice of a string keeps all of it in memory, and a title outlives its session.
  return structuredClone(title);
}

/** The sessions by some key, the dearest group first. */
export function groupedByCost(
  sessions: readonly SurveyedSession[],
  keyOf: (session: SurveyedSession) => string,
): [string, SurveyedSession[]][] {
  const groups = new Map<string, SurveyedSession[]>();
  for (const session of sessions) {
    const group = groups.get(keyOf(session)) ?? [];
    groups.set(keyOf(session), group);
    group.push(session);
  }
  return [...groups].sort(([, a], [, b]) => sumOf(b).cost - sumOf(a).cost);
}

/** `expired` is the part of `cost` that went on sending again what an expired cache had held. */
export function sumOf(sessions: readonly SurveyedSession[]): { cost: Dollars; expired: Dollars; saved: Dollars } {
  const sum = { cost: 0, expired: 0, saved: 0 };
  for (const { costs, saved } of sessions) {
    sum.cost += totalOf(costs);
    sum.expired += costs.expired;
    sum.saved += saved;
  }
  return sum;
}
