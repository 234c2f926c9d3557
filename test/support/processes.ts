import { existsSync, readFileSync } from "node:fs";

/** An orphan that was killed stays a zombie until init reaps it, which in a container may be never. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
