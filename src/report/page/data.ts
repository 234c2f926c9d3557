import { type Entry, type Header, promptContent } from "../../log/entries.ts";
import type { Model } from "../../model/model.ts";
import { counted, oneLine } from "../../text/strings.ts";
import { sum } from "../apportion.ts";
import { billOf, PURPOSE_NOUNS, totalOf } from "../bill.ts";
import { findingsOf } from "./findings.ts";
import { rebuildFinder } from "./rebuilds.ts";
import { chargesOf, requestsOf } from "./requests.ts";
import { transcriptRows } from "./rows.ts";
import type { PageData } from "./types.ts";
import { usesOf } from "./uses.ts";

/** `abandoned` holds the entries of the other branches, which were paid for too. */
export type ReportedSession = { header: Header; branch: readonly Entry[]; abandoned: readonly Entry[] };

const UNSAVED_NOTE =
  "This agent saves no prompt or tools, so their size is what its reported usage leaves after the messages. Messages are shown in weft's form.";

function planNote(model: string): string {
  return `A plan pays for ${model}, so its dollars are notional: what the API would have charged.`;
}

/** `models` holds what the catalogue knows of those that answered, by name. */
export function reportOf(session: ReportedSession, models: ReadonlyMap<string, Model | undefined>): PageData {
  const { header, branch } = session;
  const rows = transcriptRows(branch, header.cwd);
  const finder = rebuildFinder(rows);
  const { steps, pieces, savesPrompt } = requestsOf(branch, rows, models, finder.watch);
  const rebuilds = finder.priced(steps);
  const uses = usesOf(rows, pieces, steps);
  const name = branch.findLast((entry) => entry.type === "session_info")?.name;
  const reported = steps.filter(({ tokens }) => sum(tokens) > 0);
  const used = new Set((reported.length > 0 ? reported : steps).map(({ model }) => model));
  const bill = billFor(session);
  const onPlan = [...used].filter((model) => models.get(model)?.planUsageUrl);
  return {
    title: oneLine(name || rows.find(({ kind }) => kind === "user")?.text || "A session", 72),
    subtitle: [
      [...used].join(", "),
      onPlan.length > 0 && "notional dollars",
      header.cwd,
      header.timestamp.slice(0, 10),
      header.id.slice(0, 8),
    ]
      .filter(Boolean)
      .join(" · "),
    notes: [...(savesPrompt ? [] : [UNSAVED_NOTE]), ...onPlan.map(planNote)],
    prompts: branch.filter(promptContent).length,
    bill,
    findings: findingsOf({ bill, rows, steps, uses, savesPrompt, branch, abandoned: session.abandoned }),
    rows,
    pieces,
    steps,
    rebuilds,
    uses,
  };
}

function billFor({ branch, abandoned }: ReportedSession): PageData["bill"] {
  const lines = billOf(branch).map(({ purpose, count, usage }) => ({
    label: counted(count, ...PURPOSE_NOUNS[purpose]),
    usage,
  }));
  const elsewhere = billOf(abandoned);
  if (elsewhere.length > 0) lines.push({ label: "Branches that were left", usage: totalOf(elsewhere) });
  return {
    ...chargesOf(totalOf(lines)),
    lines: lines.map(({ label, usage }) => ({ label, tokens: sum(chargesOf(usage).tokens), cost: usage.cost.total })),
  };
}
