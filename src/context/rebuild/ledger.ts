import type { Ledger, ProcessSnapshot } from "../../log/facts.ts";
import { type ToolCall, type ToolResultMessage, textOf } from "../../model/messages.ts";
import { memoize } from "../../text/memoize.ts";
import { commandLine, oneLine, tail } from "../../text/strings.ts";
import { argumentText } from "../calls.ts";
import type { Item } from "../items.ts";
import { estimateTokens } from "../tokens/estimate.ts";
import { byFolder, declaredNames, importedNames, listedFiles } from "./names.ts";

const MOST = { files: 1000, commands: 6, failures: 4, names: 60, outlined: 40, listed: 100 };

// These are cached, since a report or a replay goes through the same results several times.
const namesRead = memoize(({ content }: ToolResultMessage) => declaredNames(textOf(content), MOST.names));
const importsRead = memoize(({ content }: ToolResultMessage) => importedNames(textOf(content), MOST.names));
const filesListed = memoize(({ content }: ToolResultMessage) => listedFiles(textOf(content), MOST.listed));
const namesWritten = memoize((call: ToolCall) => declaredNames(argumentText(call), MOST.names));

export function noteResult(ledger: Ledger, item: Item, result: ToolResultMessage): void {
  const { id, label, call, files = [] } = item;
  for (const { path, action, hash: left, unseen } of files) {
    const index = ledger.files.findLastIndex((file) => file.path === path);
    const [known] = index < 0 ? [] : ledger.files.splice(index, 1);
    const shown = action === "read" ? namesRead(result) : call && files.length === 1 ? namesWritten(call) : [];
    const names = [...new Set([...shown, ...(known?.names ?? [])])].slice(0, MOST.names);
    const changed = action !== "read" || known?.changed === true;
    const found = action === "read" ? importsRead(result) : [];
    const imports = found.length > 0 ? found : (known?.imports ?? []);
    const hash = unseen ? known?.hash : left;
    keepLast(ledger.files, { path, changed, ...(hash ? { hash } : {}), names, imports }, MOST.files);
    // Older files lose their names, since every checkpoint stores the ledger and shows only the newest files' names.
    const aged = ledger.files.at(-1 - MOST.outlined);
    if (aged) Object.assign(aged, { names: [], imports: [] });
  }
  if (result.details?.rejected) return;

  if (files.length === 0 && !result.isError) {
    const listed = filesListed(result);
    if (listed.length > 0) ledger.listed = [...new Set([...listed, ...ledger.listed])].slice(0, MOST.listed);
  }
  const command = call?.arguments.command;
  if (typeof command === "string") {
    const { exitCode = result.isError ? 1 : 0 } = result.details ?? {};
    keepLast(ledger.commands, { id, command: commandLine(command, 120), exitCode }, MOST.commands);
  }
  ledger.failures = ledger.failures.filter((failure) => failure.call !== label);
  if (result.isError) {
    const error = oneLine(tail(textOf(result.content), 200), 200);
    keepLast(ledger.failures, { id, call: label, error }, MOST.failures);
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
  const state = status === "exited" && exitCode !== undefined ? `exited with ${exitCode}` : status;
  const output = lastOutput ? `; last output: ${oneLine(tail(lastOutput, 120), 120)}` : "";
  return `process ${id}, ${state}: ${commandLine(command, 140)}${output}`;
}

/**
 * The ledger within `tokens`, with its files under their folders. What matters most is given room first: what is
 * running or failing, then which files were changed and read, then what else exists, and last what is in those files.
 */
export function ledgerText(
  ledger: Ledger,
  processes: readonly ProcessSnapshot[],
  workspace: string,
  tokens: number,
): string {
  let left = tokens - 20;
  const fits = (text: string, keepFree = 0): boolean => {
    const cost = estimateTokens(text) + 1;
    if (cost > left - keepFree) return false;
    left -= cost;
    return true;
  };
  const state = [
    ...processes.map(processLine),
    ...ledger.failures.map(({ id, call, error }) => `still failing: ${call}: ${error} (id=${id})`),
  ].filter((line) => fits(line));

  const folders = new Map<string, { line: string }[]>();
  const rows = new Map<Ledger["files"][number], { line: string }>();
  function addFile(file: Ledger["files"][number]): void {
    const path = oneLine(shortPath(file.path, workspace), 200).replaceAll("\\", "/");
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    const row = { line: `${file.changed ? "changed" : "read"} ${path.slice(folder.length)}` };
    if (!fits(folders.has(folder) ? row.line : `in ${folder}\n${row.line}`)) return;
    folders.set(folder, [...(folders.get(folder) ?? []), row]);
    rows.set(file, row);
  }
  const newestFirst = ledger.files.toReversed();
  for (const file of newestFirst) if (file.changed) addFile(file);
  const commands = ledger.commands
    .toReversed()
    .map(({ id, command, exitCode }) => `ran ${command} (exit ${exitCode ?? "none"}, id=${id})`)
    .filter((line) => fits(line));
  for (const file of newestFirst) if (!file.changed) addFile(file);

  const untouched = ledger.listed.filter((path) => !ledger.files.some((file) => file.path.endsWith(path)));
  const keepFree = left * 0.7;
  const seen = byFolder(untouched.map((path) => shortPath(path, workspace))).filter((group) => fits(group, keepFree));
  for (const [start, key, gap] of [
    [": ", "names", ", "],
    ["; imports ", "imports", "; "],
  ] as const) {
    for (const file of newestFirst) {
      const [row, list = []] = [rows.get(file), file[key]];
      if (row && list.length > 0 && fits(start + list.join(gap))) row.line += start + list.join(gap);
    }
  }

  const unlisted = ledger.files.length - rows.size;
  return [
    ...[...folders].flatMap(([folder, own]) => [`in ${folder || "./"}`, ...own.map(({ line }) => ` ${line}`)]),
    ...(unlisted > 0 ? [`and ${unlisted} more files`] : []),
    ...(seen.length > 0 ? [`seen in listings: ${seen.join(", ")}`] : []),
    ...commands.reverse(),
    ...state,
  ].join("\n");
}
