import type { Ledger, ProcessSnapshot } from "../log/facts.ts";
import { type ToolResultMessage, textOf } from "../model/messages.ts";
import { oneLine, tail } from "../model/text.ts";
import { argumentText } from "./calls.ts";
import type { Item } from "./items.ts";
import { declaredNames } from "./names.ts";
import { estimateTokens } from "./tokens.ts";

const MOST = { files: 1000, commands: 8, failures: 4, names: 24 };

/** Records one result. */
export function noteResult(ledger: Ledger, item: Item, result: ToolResultMessage): void {
  const { id, label, call, files = [] } = item;
  for (const { path, action, hash } of files) {
    const index = ledger.files.findLastIndex((file) => file.path === path);
    const [known] = index < 0 ? [] : ledger.files.splice(index, 1);
    const text = action === "read" ? textOf(result.content) : call && files.length === 1 ? argumentText(call) : "";
    const names = [...new Set([...declaredNames(text, MOST.names), ...(known?.names ?? [])])].slice(0, MOST.names);
    const changed = action !== "read" || known?.changed === true;
    keepLast(ledger.files, { path, changed, ...(hash ? { hash } : {}), names }, MOST.files);
  }
  if (result.details?.rejected) return;

  const command = call?.arguments.command;
  if (typeof command === "string") {
    const { exitCode = result.isError ? 1 : 0 } = result.details ?? {};
    keepLast(ledger.commands, { id, command: oneLine(command, 160), exitCode }, MOST.commands);
  }
  ledger.failures = ledger.failures.filter((failure) => failure.call !== label);
  if (result.isError) {
    keepLast(
      ledger.failures,
      { id, call: label, error: oneLine(tail(textOf(result.content), 200), 200) },
      MOST.failures,
    );
  }
}

function keepLast<T>(list: T[], value: T, most: number): void {
  if (list.push(value) > most) list.shift();
}

export function shortPath(path: string, workspace: string): string {
  const inside = workspace !== "" && path.startsWith(workspace) && /[\\/]/.test(path.charAt(workspace.length));
  return inside ? path.slice(workspace.length + 1) : path;
}

export function processLine({ id, command, status, exitCode, lastOutput }: ProcessSnapshot): string {
  const state = status === "exited" ? `exited with ${exitCode}` : status;
  const output = lastOutput ? `; last output: ${oneLine(tail(lastOutput, 120), 120)}` : "";
  return `process ${id}, ${state}: ${oneLine(command, 140)}${output}`;
}

/** The ledger within `tokens`. What matters most comes first, and the names that files declare get what is left. */
export function ledgerText(
  ledger: Ledger,
  processes: readonly ProcessSnapshot[],
  workspace: string,
  tokens: number,
): string {
  let left = tokens - 20;
  const fits = (text: string): boolean => {
    const cost = estimateTokens(text) + 1;
    if (cost > left) return false;
    left -= cost;
    return true;
  };
  const state = [
    ...processes.map(processLine),
    ...ledger.failures.map(({ id, call, error }) => `still failing: ${call}: ${error} (id=${id})`),
  ].filter(fits);
  const fileLine = (file: Ledger["files"][number]): string =>
    `${file.changed ? "changed" : "read"} ${oneLine(shortPath(file.path, workspace), 200)}`;
  const newestFirst = ledger.files.toReversed();
  const changed = newestFirst.filter((file) => file.changed && fits(fileLine(file)));
  const commands = ledger.commands
    .toReversed()
    .map(({ id, command, exitCode }) => `ran ${command} (exit ${exitCode ?? "none"}, id=${id})`)
    .filter(fits);
  const listed = new Set([...changed, ...newestFirst.filter((file) => !file.changed && fits(fileLine(file)))]);
  const files = newestFirst.flatMap((file) => {
    if (!listed.has(file)) return [];
    const names = file.names?.length ? `: ${file.names.join(", ")}` : "";
    return [fileLine(file) + (names && fits(names) ? names : "")];
  });
  const unlisted = ledger.files.length - files.length;
  return [...files, ...(unlisted ? [`and ${unlisted} more files`] : []), ...commands.reverse(), ...state].join("\n");
}
