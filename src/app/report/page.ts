import { readFileSync } from "node:fs";
import { join } from "node:path";
import { entryText } from "../../context/entry-text.ts";
import { packageRoot } from "../../host/paths.ts";
import { replyOf } from "../../log/entries.ts";
import { splitBranches } from "../../log/store.ts";
import { authorOf } from "../../model/messages.ts";
import { type Model, modelName } from "../../model/model.ts";
import { UsageError } from "../../parse/parse.ts";
import { reportOf } from "../../report/page/data.ts";
import { listedModel } from "../archive/list-prices.ts";
import type { Runtime } from "../session/runtime.ts";
import { checkReplaceable, htmlPage, savePage } from "./html.ts";

/** The page's data is one string, both here and in the browser. */
const MOST_CHARACTERS = 100_000_000;

/** Writes the report on a session's active branch. It replaces no file but an earlier report. */
export async function writeReport(
  { log, places, profile }: Pick<Runtime, "log" | "places" | "profile">,
  path: string,
): Promise<void> {
  const { model } = profile().model;
  checkReplaceable(path);
  const { branch, abandoned } = splitBranches(log);
  const replies = branch.flatMap((entry) => replyOf(entry) ?? []);
  if (replies.length === 0) throw new UsageError("This session has made no request yet, so there is nothing to report");
  if (branch.reduce((sum, entry) => sum + (entryText(entry)?.length ?? 0), 0) > MOST_CHARACTERS)
    throw new UsageError("A page holds at most 100 million characters. Use weft context --request N for this session");

  const models = new Map<string, Model | undefined>();
  for (const { provider, id } of replies.map(authorOf)) {
    const name = modelName({ provider, id });
    if (!models.has(name))
      models.set(name, name === modelName(model) ? model : await listedModel(places, provider, id));
  }
  const data = reportOf({ header: log.header, branch, abandoned }, models);
  const asset = (name: string): string => readFileSync(join(packageRoot(), "dist", "report", name), "utf8");
  const body = "<noscript>This report is drawn by its own script. Allow that to run.</noscript>";
  const page = htmlPage({ title: data.title, body, style: asset("main.css"), script: asset("main.js"), data });
  savePage(path, page);
}
