import { everySession, type FoundSession, type SessionSearch } from "../../app/archive/every-session.ts";
import type { AgentName } from "../../app/archive/recorded.ts";
import type { Places } from "../../host/places.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import type { Dollars } from "../../model/usage.ts";
import { usageOf } from "../../report/past.ts";
import { type Replay, replaySession } from "./replay.ts";

/** A session's part in the sum over all sessions: every branch and subagent, less what another session has had. */
export type Contribution = {
  cost: Dollars;
  /** The part of `cost` that went on sending again what an expired cache had held. */
  expired: Dollars;
  /** How much less the default policy would have cost. */
  saved: Dollars;
  /** The models whose requests add nothing to `cost`, since they have no known price. */
  unpriced: string[];
};

/** `replay` is missing if no reply is on the active branch. */
export type SurveyedSession = { file: string; agent: AgentName; project: string; total: Contribution; replay?: Replay };

/** Replays each session on this machine. */
export async function* survey(places: Places, search: SessionSearch): AsyncGenerator<SurveyedSession, undefined> {
  for await (const session of everySession(places, search)) {
    const { file, agent, header, branch } = session;
    const replay = branch.some(replyOf) ? await replaySession(places, session, {}) : undefined;
    yield { file, agent, project: header.cwd, total: contribution(session, replay), replay };
  }
}

function contribution({ branch, abandoned, repeated }: FoundSession, replay: Replay | undefined): Contribution {
  const own = (entry: Entry): boolean => !repeated.has(entry);
  const requests = [...branch, ...abandoned].filter(own);
  const unpriced = requests.flatMap((entry) => {
    const request = entry.type === "usage" ? entry : replyOf(entry);
    return request && request.usage.cost.total === 0 && request.usage.totalTokens > 0 ? request.model : [];
  });
  // A fork has the saving of its own replies only. They come last and would save the most, so this understates it.
  const replies = branch.filter(replyOf);
  const ownShare = costOf(replies) > 0 ? costOf(replies.filter(own)) / costOf(replies) : 0;
  return {
    cost: costOf(requests),
    expired: ownShare > 0 ? (replay?.recorded.expiredCost ?? 0) : 0,
    saved: ownShare * (replay?.policies.balanced.saved ?? 0),
    unpriced: [...new Set(unpriced)],
  };
}

function costOf(entries: readonly Entry[]): Dollars {
  return entries.reduce((sum, entry) => sum + (usageOf(entry)?.cost.total ?? 0), 0);
}
