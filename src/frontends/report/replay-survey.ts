import { placesOf } from "../../app/settings/places.ts";
import { type Contribution, type SurveyedSession, survey } from "../../eval/replay/survey.ts";
import { abbreviateHome } from "../../host/paths.ts";
import { AGENT_NAMES } from "../../log/entries.ts";
import { UsageError } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { counted, dollars, firstFew, grouped, oneLine, tail } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import { type Arguments, textFlag } from "../arguments.ts";
import { print, printJson, tell } from "../output.ts";
import { progressBar } from "../print/progress-bar.ts";

/** What is kept of each session for the table. */
type Counted = Omit<SurveyedSession, "replay">;

/** These keep the table to one screen of 80 by 24. */
const MOST_PROJECTS = 10;
const PROJECT_WIDTH = 28;

/** Less than this is replayed before a bar could be read. */
const SLOW_BYTES = 500_000;

const CAVEAT =
  "Costs are list prices, which a subscription does not pay. weft's is simulated:\n" +
  "the recorded actions are played back, so it measures price, not quality.\n" +
  "weft replay ID shows one session, and weft -r goes on with one.";

/** `weft replay` with no file. */
export async function showSurvey(args: Arguments): Promise<number> {
  const stray = [...args.flags.keys()].find((name) => name !== "since" && name !== "json");
  if (stray) throw new UsageError(`--${stray} needs a session to apply to: weft replay FILE`);
  const date = textFlag(args, "since");
  const places = placesOf({});
  const bar = progressBar();
  const sessions: Counted[] = [];
  const search = {
    since: date === undefined ? undefined : timeIn(date),
    warn: (problem: string): void => {
      bar.clear();
      tell(`warning: ${problem}`);
    },
    progress: (done: number, total: number): void => {
      if (total >= SLOW_BYTES) bar.show(done, total, "replayed");
    },
  };
  for await (const { replay, ...session } of survey(places, search)) {
    sessions.push({ ...session, project: abbreviateHome(session.project, places.userHome) });
    if (!args.flags.has("json")) continue;
    bar.clear();
    const { file, ...rest } = session;
    printJson({ session: file, ...replay, ...rest });
  }
  bar.clear();
  const period = date === undefined ? "" : ` used since ${date}`;
  if (sessions.length === 0)
    tell(`Found no session of Claude Code's, Codex's, pi's or weft's${period}. To name one: weft replay FILE`);
  else if (!args.flags.has("json")) print(surveyText(sessions, period));
  return 0;
}

/** A day starts at the user's own midnight. */
function timeIn(date: string): number {
  const [, day = "", time = "T00:00"] = /^(\d{4}-\d\d-\d\d)([T ].+)?$/.exec(date.trim()) ?? [];
  const at = Date.parse(day + time.replace(" ", "T"));
  // `Date` takes 30 February for a day in March.
  if (!Number.isNaN(at) && new Date(day).toISOString().startsWith(day)) return at;
  throw new UsageError(`--since takes a date as year-month-day, such as 2026-03-01, not "${date}"`);
}

function sum(sessions: readonly Counted[], key: Exclude<keyof Contribution, "unpriced">): number {
  return sessions.reduce((total, session) => total + session.total[key], 0);
}

function groupedBy(sessions: readonly Counted[], keyOf: (session: Counted) => string): [string, Counted[]][] {
  const groups = new Map<string, Counted[]>();
  for (const session of sessions) {
    const group = groups.get(keyOf(session)) ?? [];
    groups.set(keyOf(session), group);
    group.push(session);
  }
  return [...groups].sort(([, a], [, b]) => sum(b, "cost") - sum(a, "cost"));
}

function row(name: string, sessions: readonly Counted[]): string[] {
  const [cost, saved] = [sum(sessions, "cost"), sum(sessions, "saved")];
  const figures = [dollars(cost), dollars(sum(sessions, "expired")), dollars(cost - saved), percent(saved / cost)];
  const line = printable(oneLine(name, Number.POSITIVE_INFINITY));
  const shown = line.length > PROJECT_WIDTH ? `…${tail(line, PROJECT_WIDTH - 1)}` : line;
  return [shown, grouped(sessions.length), ...(cost > 0 ? figures : ["no price"])];
}

function surveyText(sessions: readonly Counted[], period: string): string {
  const agents = groupedBy(sessions, ({ agent }) => AGENT_NAMES[agent]).map(
    ([name, own]) => `${name} ${grouped(own.length)}`,
  );
  const projects = groupedBy(sessions, ({ project }) => project || "(folder not recorded)");
  const others = projects.length > MOST_PROJECTS ? projects.splice(MOST_PROJECTS - 1) : [];
  const rest = others.flatMap(([, own]) => own);
  const rows = [
    ["", "", "", "on expired", "with"],
    ["project", "sessions", "cost", "caches", "weft", "saving"],
    ...projects.map(([name, own]) => row(name, own)),
    ...(others.length > 0 ? [row(`${grouped(others.length)} other projects`, rest)] : []),
    row("in all", sessions),
  ];
  return [
    `${counted(sessions.length, "session")}${period}: ${agents.join(", ")}`,
    table(rows, [1, 2, 3, 4, 5]),
    [...verdict(sessions), CAVEAT].join("\n"),
  ].join("\n\n");
}

function verdict(sessions: readonly Counted[]): string[] {
  const cost = sum(sessions, "cost");
  const unpriced = [...new Set(sessions.flatMap(({ total }) => total.unpriced))].map((name) => name || "unnamed");
  const saved = sum(sessions, "saved");
  return [
    ...(cost > 0 ? [`They cost ${dollars(cost)}. weft would have cost ${outcome(saved, saved / cost)}.`] : []),
    ...(unpriced.length > 0 ? [printable(`Left out, with no known price: ${firstFew(unpriced, 3)}.`)] : []),
  ];
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** `$1.50 (20%) less`. */
export function outcome(saved: number, share: number): string {
  if (Math.abs(share) < 0.005) return "about the same";
  return `${dollars(Math.abs(saved))} (${percent(Math.abs(share))}) ${saved > 0 ? "less" : "more"}`;
}
