import { readFileSync } from "node:fs";
import { orUndefined } from "../../parse/or-undefined.ts";
import { namesIn } from "../paths.ts";

/** The fields of a Linux process's `stat` that follow its name: its state, its parent, its group and so on. */
export function processFields(pid: number | string): string[] {
  const stat = orUndefined(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  return stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? [];
}

/**
 * Signals the processes under `leader` that are in the innermost PID namespace, on Linux. Those around them only set
 * it up, and if one of them ended, the kernel would kill the rest outright. False if there is no such namespace yet.
 */
export function signalInnermost(leader: number, signal: NodeJS.Signals): boolean {
  const all = namesIn("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({ pid: Number(pid), parent: Number(processFields(pid)[1]) }));
  const family = all.filter(({ pid }) => pid === leader);
  for (const { pid } of family) family.push(...all.filter(({ parent }) => parent === pid));
  const depths = family.map(({ pid }) => depthOf(pid));
  const innermost = Math.max(...depths);
  if (innermost <= depthOf(leader)) return false;
  for (const { pid } of family.filter((_, index) => depths[index] === innermost))
    orUndefined(() => process.kill(pid, signal));
  return true;
}

/** A process has one id for each PID namespace that it is in. */
function depthOf(pid: number): number {
  const status = orUndefined(() => readFileSync(`/proc/${pid}/status`, "latin1")) ?? "";
  return /^NSpid:\t(.*)/m.exec(status)?.[1]?.split("\t").length ?? 0;
}
