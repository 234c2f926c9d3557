import { mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { shortHash } from "../../log/ids.ts";
import { errorCode } from "../text/text-file.ts";

// A lock is a folder of claims, each named for its process. A claimant adds its own and then looks for living rivals,
// so nobody ever takes over another's file, and two who arrive together can both lose but never both win.

/** Takes the right to write `file`, and returns the way to give it up. Undefined if someone else has it. */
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
      // It holds a other's claim, and the last to leave removes it.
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
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(folder, name), "", { flag: "wx", mode: 0o600 });
      return true;
    } catch (error) {
      if (errorCode(error) === "EEXIST") return false;
      // The last owner removed the folder between those two steps.
      if (errorCode(error) !== "ENOENT" || attempt === 3) throw error;
    }
  }
}

/** In doubt it is alive: that costs a fork, where the other mistake would mix two conversations. */
function isAlive(name: string, ourHost: string): boolean {
  const [, host, pid, start] = /^(\w+)-([1-9]\d*)-(\d*)$/.exec(name) ?? [];
  if (host !== ourHost) return host !== undefined;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errorCode(error) !== "EPERM") return false;
  }
  return (startOf(Number(pid)) ?? start) === start;
}

/** When a process started, which tells it from a later one with the same pid. Only Linux says so cheaply. */
function startOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? "ended" : fields[19];
  } catch {
    return undefined;
  }
}
