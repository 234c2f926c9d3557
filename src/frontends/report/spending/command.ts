import { resolve } from "node:path";
import { checkReplaceable, savePage } from "../../../app/report/html.ts";
import { placesOf } from "../../../app/settings/places.ts";
import { sumOf, survey } from "../../../eval/replay/survey.ts";
import type { SurveyedSession } from "../../../eval/replay/survey-file.ts";
import { abbreviateHome } from "../../../host/paths.ts";
import { UsageError } from "../../../parse/parse.ts";
import { type Arguments, textFlag } from "../../arguments.ts";
import type { FlagName } from "../../flags.ts";
import { print, printJson, tell } from "../../output.ts";
import { progressBar } from "../../print/progress-bar.ts";
import { spendingPage } from "./page.ts";
import { surveyText } from "./text.ts";

/** Less than this is replayed before a bar could be read. */
const SLOW_BYTES = 500_000;

/** `weft replay` with no file or with `--html`, and `weft sessions --html`, which replays nothing. */
export async function showSurvey(args: Arguments): Promise<number> {
  const compared = args.command === "replay";
  refuseStrays(args);
  const [date, page] = [textFlag(args, "since"), textFlag(args, "html")];
  if (page !== undefined) checkReplaceable(resolve(page));
  const json = args.flags.has("json");
  const places = placesOf({});
  const bar = progressBar();
  let problems = 0;
  const search = {
    refs: compared && args.words.length > 0 ? args.words : undefined,
    since: date === undefined ? undefined : timeIn(date),
    warn: (problem: string): void => {
      problems++;
      bar.clear();
      tell(`warning: ${problem}`);
    },
    progress: (done: number, total: number): void => {
      if (total >= SLOW_BYTES) bar.show(done, total, compared ? "replayed" : "read");
    },
  };
  const sessions: SurveyedSession[] = [];
  for await (const { replay, ...session } of survey(places, search, json ? "replay" : compared ? "saved" : "spent")) {
    const { file, agent, project, unpriced } = session;
    sessions.push({ ...session, project: abbreviateHome(project, places.userHome) });
    if (!json) continue;
    bar.clear();
    printJson({ session: file, ...replay, agent, project, total: { ...sumOf([session]), unpriced } });
  }
  bar.clear();
  const period = date === undefined ? "" : ` used since ${date}`;
  if (sessions.length === 0) {
    const none = `Found no session of Claude Code's, Codex's, pi's or weft's${period}`;
    if (page !== undefined) throw new UsageError(`${none}, so ${page} was not written`);
    tell(`${none}. To name one: weft replay FILE`);
  } else if (compared && !json) print(surveyText(sessions, period));
  if (page !== undefined) {
    savePage(resolve(page), spendingPage({ sessions, period, compared, problems }));
    tell(`Wrote ${page}`);
  }
  return 0;
}

function refuseStrays({ command, flags }: Arguments): void {
  const taken: FlagName[] = ["since", "html", command === "replay" ? "json" : "all"];
  const stray = [...flags.keys()].find((name) => !taken.includes(name));
  if (!stray) return;
  if (flags.has("html")) throw new UsageError(`--${stray} does not go with weft ${command} --html. See weft --help`);
  throw new UsageError(`--${stray} needs a session to apply to: weft replay FILE`);
}

/** A day starts at the user's own midnight. */
function timeIn(date: string): number {
  const [, day = "", time = "T00:00"] = /^(\d{4}-\d\d-\d\d)([T ].+)?$/.exec(date.trim()) ?? [];
  const at = Date.parse(day + time.replace(" ", "T"));
  // `Date` takes 30 February for a day in March.
  if (!Number.isNaN(at) && new Date(day).toISOString().startsWith(day)) return at;
  throw new UsageError(`--since takes a date as year-month-day, such as 2026-03-01, not "${date}"`);
}
