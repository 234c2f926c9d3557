import { readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { shortHash } from "../../log/ids.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { processFields } from "../process/descendants.ts";
import { errorCode } from "../text/text-file.ts";
import { makePrivateFolder } from "./folders.ts";

// A lock is a folder of claim files, each named after its process. A process adds its own claim, and then checks for a
// live one from another. Two that arrive together can both fail, but never both succeed. A dead owner's lock is free at
// once, which a lock that expires by age cannot promise.

/** Locks `file` for writing, and returns the function that unlocks it. Undefined if it is locked already. */
export function lock(file: string): (() => void) | undefined {
  const folder = `${file}.lock`;
  const host = shortHash(hostname());
  const mine = `${host}-${process.pid}-${startOf(process.pid) ?? ""}`;
  if (!claim(folder, mine)) return undefined;
  const release = (): void => {
    rmSync(join(folder, mine), { force: true });
    try {
      rmdirSync(folder);
    } catch {
      // Another process has a claim there, and the last to leave removes the folder.
    }
  };
  for (const other of readdirSync(folder)) {
    if (other === mine) continue;
    if (isAlive(other, host)) {
      release();
      return undefined;
    }
    rmSync(join(folder, other), { force: true, recursive: true });
  }
  return release;
}

/** False if this process has a claim there already. */
function claim(folder: string, name: string): boolean {
  for (let attempt = 1; ; attempt++) {
    try {
      makePrivateFolder(folder);
      writeFileSync(join(folder, name), "", { flag: "wx", mode: 0o600 });
      return true;
    } catch (error) {
      if (errorCode(error) === "EEXIST") return false;
      // The last owner removed the folder between those two steps.
      if (errorCode(error) === "ENOENT" && attempt < 3) continue;
      orUndefined(() => rmdirSync(folder));
      throw error;
    }
  }
}

/** A doubtful claim counts as live: that only causes a fork, while two writers would mix their conversations. */
function isAlive(name: string, ourHost: string): boolean {
  const [, host, pid, start] = /^(\w+)-([1-9]\d*)-(\d*)$/.exec(name) ?? [];
  if (host !== ourHost) return host !== undefined;
  return isRunning(Number(pid)) && (startOf(Number(pid)) ?? start) === start;
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

/** A process's start time, which tells it from a later one with the same pid. Undefined except on Linux. */
function startOf(pid: number): string | undefined {
  const fields = processFields(pid);
  return fields[0] === "Z" ? "ended" : fields[19];
}
