import { offeredSessions } from "../app/archive/open.ts";
import { modelRows, sessionRows } from "../app/commands/listings.ts";
import { createHost } from "../app/session/host.ts";
import { UsageError } from "../parse/parse.ts";
import { listModels } from "../providers/catalogue/choose.ts";
import { table } from "../text/table.ts";
import { type Arguments, textFlag } from "./arguments.ts";
import { print, printJson, tell } from "./output.ts";

/** `weft sessions`. */
export async function showSessions(args: Arguments): Promise<number> {
  if (args.flags.has("html")) return (await import("./report/spending/command.ts")).showSurvey(args);
  if (args.flags.has("since")) throw new UsageError("--since goes with weft sessions only beside --html FILE");
  const all = args.flags.has("all");
  const host = createHost({ workspace: textFlag(args, "workspace") });
  const sessions = await (all ? offeredSessions(host.store, host.places) : host.sessions());
  if (args.flags.has("json")) printJson(sessions, 2);
  else if (sessions.length === 0)
    tell(all ? "There are no sessions yet." : "This folder has no sessions. weft sessions --all lists every folder's.");
  else print(table(sessionRows(sessions, all)));
  return 0;
}

/** `weft models`. Words narrow the list. */
export async function showModels(args: Arguments): Promise<number> {
  const { places } = createHost({ workspace: textFlag(args, "workspace") });
  const rows = (await listModels(places)).filter(({ name }) =>
    args.words.every((word) => name.toLowerCase().includes(word.toLowerCase())),
  );
  if (args.flags.has("json")) printJson(rows, 2);
  else print(table([["", "model", "window", "$ in/out per M", ""], ...modelRows(rows)], [2, 3]));
  return 0;
}
