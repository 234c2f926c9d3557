import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { Socket } from "node:net";
import { dirname } from "node:path";
import type { Places } from "../places.ts";
import { statsAt } from "./listing.ts";
import { historyFolder } from "./store.ts";

// If weft is killed in the middle of a call, nothing records where the call's changes end and the user's begin. So a
// small shell waits on a pipe from weft, and makes a file if the pipe breaks. That file's time is the time of death.

export type Witness = { name: string; dismiss(): void };

export function startWitness(places: Places): Witness {
  const name = `${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`;
  const note = noteOf(places, name);
  mkdirSync(dirname(note), { recursive: true, mode: 0o700 });
  const child = spawn("/bin/sh", ["-c", 'read -r _ || : > "$0"', note], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Where there is no such shell there is no note, and so no change is taken to be from before the kill.
  for (const emitter of [child, child.stdin]) emitter.on("error", () => {});
  child.unref();
  if (child.stdin instanceof Socket) child.stdin.unref();
  return { name, dismiss: () => void child.stdin.end("\n") };
}

function noteOf(places: Places, name: string): string {
  return historyFolder(places, "runs", `${name.replace(/\W/g, "")}.killed`);
}

/** Whether an absolute path is known not to have changed since the witness saw weft killed. */
export function unchangedSinceKill(places: Places, witness: string, path: string): boolean {
  const killedAt = statsAt(noteOf(places, witness))?.mtimeMs;
  // Removing a file changes its folder.
  const changedAt = (each: string): number => statsAt(each)?.ctimeMs ?? changedAt(dirname(each));
  return killedAt !== undefined && changedAt(path) <= killedAt;
}
