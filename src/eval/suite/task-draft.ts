import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { stringify } from "yaml";
import { readSession } from "../../app/archive/recorded.ts";
import { BUILT_IN_TOOLS } from "../../app/session/profile.ts";
import { runGit } from "../../host/git.ts";
import { slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { type Header, messagesOf, promptContent } from "../../log/entries.ts";
import { shortHash } from "../../log/ids.ts";
import { callsOf, type ToolResultMessage, textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { head } from "../../text/strings.ts";
import type { TaskFile } from "./suite.ts";

const TEST_WORD = /(\b|_)(tests?|check|pytest|unittest|vitest|jest|mocha|rspec|phpunit|tox|ctest)(\b|_)/;
/** Programs that look at a test, or move it, and do not run it. */
const NO_RUNNER = /^(cd|ls|cat|head|tail|grep|rg|find|sed|awk|wc|diff|echo|printf|cp|mv|rm|mkdir|touch|chmod|test|\[)$/;
const NO_CHECK = 'echo "This task has no check yet."; false';

/**
 * Starts a task from a session of weft's or pi's. `where` is a suite's folder, or the new task's file. `notes` say
 * what was guessed, for the user to look at.
 */
export async function draftTask(
  places: Places,
  ref: string,
  where: string,
): Promise<{ file: string; notes: string[] }> {
  const { header, branch, warnings } = await readSession(places, ref);
  const inputs = branch.map((entry) => promptContent(entry) ?? []);
  const prompts = inputs.map(textOf).filter((text) => text.trim());
  const [first] = prompts;
  if (!first) throw new UsageError(`The session ${ref} has no prompt to make a task of`);
  const file = /\.ya?ml$/i.test(where) ? where : freeName(where, first);
  if (existsSync(file)) throw new UsageError(`${file} exists already. Name another file`);

  const messages = messagesOf(branch);
  const worked = messages.filter((message) => message.role === "toolResult").filter(({ isError }) => !isError);
  const workedIds = new Set(worked.flatMap(({ toolCallId, details }) => (details?.exitCode ? [] : [toolCallId])));
  const check = messages
    .flatMap((message) => (message.role === "assistant" ? callsOf(message) : []))
    .flatMap(({ id, arguments: { command } }) => (workedIds.has(id) && typeof command === "string" ? [command] : []))
    .findLast(runsTests)
    // The task runs in a copy, so its check must not name the original folder.
    ?.replaceAll(header.cwd, ".");
  const { note, ...origin } = await originOf(header, dirname(file), places);
  const task: TaskFile = {
    ...origin,
    prompts: prompts.map((prompt) => prompt.replaceAll(header.cwd + sep, "")),
    check: check ?? NO_CHECK,
    solution: patchOf(worked),
    tools: {
      expected: BUILT_IN_TOOLS.filter((name) => worked.some(({ toolName }) => toolName === name)),
      forbidden: [],
    },
    facts: [],
  };
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, stringify(task, { lineWidth: 0 }), { flag: "wx" });
  const hasMore =
    inputs.flat().some(({ type }) => type === "image") ||
    branch.some((entry) => entry.type === "custom_message" && entry.details?.kind === "attachment");
  const notes = [
    ...warnings,
    note,
    check
      ? "The check is the last test command that succeeded."
      : "The session ran no test, so write the task's check.",
    ...(hasMore ? ["Images and attachments are left out of the prompts."] : []),
    `Look it over, and prove it with weft eval verify ${file}`,
  ];
  return { file, notes };
}

/** Whether a command line can serve as the check: it runs tests, and has no git command or here-document. */
function runsTests(line: string): boolean {
  const commands = line.split(/[;&|\n]/).map((command) => command.trim().split(/\s+/));
  if (line.includes("<<") || commands.some(([program]) => program === "git")) return false;
  return commands.some((words) => !NO_RUNNER.test(words[0] ?? "") && TEST_WORD.test(words.join(" ")));
}

function freeName(folder: string, prompt: string): string {
  const start = head(prompt, 200).toLowerCase();
  const words = start.match(/[\p{L}\p{N}]+/gu) ?? ["task"];
  const stem = head(words.slice(0, 5).join("-"), 40);
  for (let number = 1; ; number++) {
    const file = join(folder, `${stem}${number > 1 ? `-${number}` : ""}.yaml`);
    if (!existsSync(file)) return file;
  }
}

/** The repository as it was when the session began, as near as its history tells. */
async function originOf(
  { cwd, timestamp }: Header,
  suite: string,
  { env }: Places,
): Promise<Pick<TaskFile, "repository" | "commit"> & { note: string }> {
  if (!existsSync(cwd)) return { note: `The session's folder, ${cwd}, is not here. Give the task a repository.` };
  const fromSuite = (folder: string): string => slashed(relative(suite, folder)) || ".";
  const root = findRepository(cwd)?.root;
  const args = ["rev-list", "-1", "--first-parent", `--before=${timestamp}`, "HEAD"];
  const found = await runGit(args, { folder: cwd, env });
  const commit = "output" in found ? found.output.trim() : "";
  if (!root || !commit)
    return {
      repository: fromSuite(cwd),
      note: "No commit is older than the session, so the task copies the folder as it is now.",
    };
  const start = root === cwd ? "" : ` It starts in ${root}, while the session ran in ${cwd}: correct its paths.`;
  return {
    repository: fromSuite(root),
    commit,
    note: `The task starts from the last commit before the session, without what was uncommitted then.${start}`,
  };
}

/** The changes that the editing tools made. Those of shell commands are not in the log. */
function patchOf(results: readonly ToolResultMessage[]): string | undefined {
  const diffs = results.flatMap(({ details }) => details?.diff?.replace(/\n?$/, "\n") ?? []);
  const apply = (diff: string, end: string): string => `git apply <<'${end}'\n${diff}${end}\n`;
  return diffs.map((diff) => apply(diff, `END_${shortHash(diff)}`)).join("") || undefined;
}
