import { resolve } from "node:path";
import { createHost } from "../../app/session/host.ts";
import { setupFor } from "../../app/session/profile.ts";
import type { Setup } from "../../context/budget.ts";
import { render } from "../../context/render.ts";
import { whyTooLarge } from "../../loop/fit.ts";
import { UsageError } from "../../parse/parse.ts";
import { check } from "../../report/check.ts";
import { difference } from "../../report/difference.ts";
import { printable } from "../../text/printable.ts";
import { table } from "../../text/table.ts";
import { type Arguments, textFlag } from "../arguments.ts";
import type { FlagName } from "../flags.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { print, printJson, stdout, tell, wantsColour } from "../output.ts";
import { contextText, type Role } from "./context-text.ts";
import { nextSubject, pastSubject, rebuildsBefore, type Subject } from "./subject.ts";

const COLOURS: Record<Role, string> = {
  tools: "35",
  role: "34",
  workspace: "34",
  project: "36",
  "instruction-files": "36",
  instructions: "36",
  checkpoint: "33",
  history: "32",
  input: "32",
  reserved: "2",
  free: "2",
  dim: "2",
  warning: "33",
  heading: "1",
};

/** Each selects a different report, so only one may be given. */
const FORMS: readonly FlagName[] = ["raw", "diff", "check", "html"];
/** With no session named, these are about the folder's newest. */
const LOOK_BACK: readonly FlagName[] = ["request", "diff", "html"];

/** `weft context`. It does not change the session. */
export async function showContext(args: Arguments): Promise<number> {
  const { flags } = args;
  refuseClashes(args);
  const agent = createHost({ ...(await agentOptions(args)), offline: true });
  try {
    const which = sessionOptions(args);
    const looksBack = LOOK_BACK.some((name) => flags.has(name));
    if (looksBack && !which.fork) which.resume ??= true;
    if (looksBack && which.resume === true && agent.sessions().length === 0)
      throw new UsageError("This folder has no session to look back on. Name one with --session ID|FILE");
    const session = await agent.session({ ...which, save: false });
    session.runtime.events.subscribe((event) => event.type === "notice" && tell(`warning: ${event.text}`));
    const page = textFlag(args, "html");
    if (page !== undefined) {
      await (await import("../../app/report/page.ts")).writeReport(session.runtime, resolve(page));
      tell(`Wrote ${page}`);
      return 0;
    }
    const subject = await (flags.has("request") ? pastSubject : nextSubject)(session, args);
    if (flags.has("raw")) showRaw(subject);
    else if (flags.has("diff")) await showDifference(subject, args);
    else if (flags.has("check")) showFindings(subject, args);
    else showLayers(subject, args);
    if (!subject.record) warnIfTooLarge(subject, setupFor(session.runtime.profile()));
    return 0;
  } finally {
    await agent.close();
  }
}

function refuseClashes({ flags, words }: Arguments): void {
  const [form, other] = FORMS.filter((name) => flags.has(name));
  if (other) throw new UsageError(`--${form} and --${other} are different reports. Ask for one at a time`);
  if (form === "html" && (flags.has("request") || flags.has("json")))
    throw new UsageError("--html writes a page with every request in it, so it takes neither --request nor --json");
  if (words.length > 0 && (form === "html" || flags.has("request")))
    throw new UsageError(`A prompt cannot be added to the past. To name a session, write --session ${words[0]}`);
}

function showRaw({ view, record, notRun = [] }: Subject): void {
  const { system, tools, messages } = render(view);
  printJson({ system, tools, messages }, 2);
  for (const skipped of notRun) tell(`Not run for a report: ${skipped}`);
  if (record && !view.prompt)
    tell(`${record.agent} did not save its prompt or tools, and the messages are in weft's form.`);
}

function showLayers(subject: Subject, args: Arguments): void {
  const { explanation } = subject;
  const all = args.flags.has("all");
  const paint = (role: Role, text: string): string => `\x1b[${COLOURS[role]}m${text}\x1b[0m`;
  const style = { width: stdout().columns, all, paint };
  if (args.flags.has("json") || !wantsColour()) show(subject, args, explanation, contextText(explanation, { all }));
  else stdout().write(`${heading(subject)}${contextText(explanation, style)}\n`);
}

async function showDifference(subject: Subject, args: Arguments): Promise<void> {
  const { differenceText } = await import("./difference-text.ts");
  const { view } = subject;
  const { before, after } = subject.blocks();
  const rebuilds = rebuildsBefore(subject);
  const found = difference(before, after);
  const unsaved = view.prompt
    ? []
    : [`${subject.record?.agent} did not save its prompt, so only the messages are compared.`];
  const text = [...unsaved, ...rebuilds.map(printable), differenceText(found, args.flags.has("all"))].join("\n");
  show(subject, args, { ...found, rebuilds }, text);
}

function showFindings(subject: Subject, args: Arguments): void {
  const findings = check({ ...subject, branch: subject.branch() });
  const rows = findings.map(({ level, topic, text }) => [level, topic, printable(text)]);
  show(subject, args, { findings }, table(rows) || "None of the usual causes of odd behaviour was found.");
}

function show(subject: Subject, { flags }: Arguments, value: object, text: string): void {
  const { record } = subject;
  if (flags.has("json"))
    printJson({ request: record?.number, requests: record?.of, usage: record?.usage, ...value }, 2);
  else print(heading(subject) + text);
}

function heading({ record }: Subject): string {
  return record ? `${printable(record.lines.join("\n"))}\n\n` : "";
}

function warnIfTooLarge({ view, explanation }: Subject, setup: Setup): void {
  const { tools, prompt, used, limit } = explanation.budget;
  if (tools + prompt > limit) tell(`warning: ${whyTooLarge(view, setup)}`);
  else if (used > limit) tell("This is over the limit, so it will be rebuilt before it is sent.");
}
