import { type FoundSession, findSession, naming, type SessionSearch } from "../../app/archive/every-session.ts";
import type { AgentName } from "../../app/archive/recorded.ts";
import { type TranscriptNamer, transcriptNamer } from "../../foreign/transcripts/listing.ts";
import type { Places } from "../../host/places.ts";
import { promptLine } from "../../host/sessions/summary.ts";
import { replyOf } from "../../log/entries.ts";
import type { Dollars } from "../../model/usage.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import type { CostByCause } from "./causes.ts";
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

export type SurveyJob = { places: Places; search: SessionSearch; depth: SurveyDepth };

/** `keys` name the file's requests. It is plain data, so that a worker can send it. */
export type SurveyedFile = { session?: SurveyedSession; keys: string[]; warnings: string[] };

/** Gives the function that surveys one file. It does not count the requests whose keys are `seen`. */
export function fileSurveyor({
  places,
  search,
  depth,
}: SurveyJob): (file: string, seen: ReadonlySet<string>) => Promise<SurveyedFile> {
  const nameOf = transcriptNamer(places);

  async function surveyed(session: FoundSession): Promise<SurveyedSession> {
    const { file, agent, header, branch } = session;
    const basis = await readBasis(places, session, {});
    const spending = spendingOf(session, basis);
    const { costs: withWeft, saved } =
      depth === "spent" || agent === "weft"
        ? { costs: spending.costs, saved: 0 }
        : await costsWithWeft(session, basis, spending);
    const replay = depth === "replay" && branch.some(replyOf) ? await replaySession(session, basis) : undefined;
    const about = { file, id: header.id, agent, title: titleOf(session, nameOf), project: header.cwd };
    return { ...about, ...spending, withWeft, saved, replay };
  }

  return async (file, seen) => {
    const warnings: string[] = [];
    const { session, keys } = await findSession(places, file, search, seen, (problem) => warnings.push(problem));
    try {
      return { session: session && (await surveyed(session)), keys, warnings };
    } catch (error) {
      return { keys: [], warnings: [...warnings, `${naming(file, messageOf(error))}. It is left out.`] };
    }
  };
}

function titleOf({ file, header, branch }: FoundSession, nameOf: TranscriptNamer): string {
  const name = header.agent ? nameOf(file, header) : branch.findLast((entry) => entry.type === "session_info")?.name;
  const title = oneLine(name || promptLine(branch.find(promptLine)) || "", TITLE_LENGTH);
  // A slice of a string keeps all of it in memory, and a title outlives its session.
  return structuredClone(title);
}
