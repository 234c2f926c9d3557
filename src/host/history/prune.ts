import { spawn } from "node:child_process";
import { createReadStream, existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesIn } from "../paths.ts";
import type { Places } from "../places.ts";
import { SESSIONS_ELSEWHERE } from "../sessions/blobs.ts";
import { statsAt } from "./listing.ts";
import { historyFolder, storeCommand, storeGit } from "./store.ts";

const DAY_MS = 24 * 3600 * 1000;
const KEPT_MS = 30 * DAY_MS;
const MOST_BYTES = 5 * 1024 ** 3;
const BLOB_ID = /\b[0-9a-f]{64}\b/g;

/** Prunes the snapshots once a day, and the blobs once a week. If it is stopped, the next session does it again. */
export async function pruneIfDue(places: Places, signal: AbortSignal): Promise<void> {
  async function every(days: number, name: string, prune: () => Promise<void>): Promise<void> {
    const stamp = historyFolder(places, name);
    const last = statsAt(stamp)?.mtimeMs;
    if (last !== undefined && Date.now() - last < days * DAY_MS) return;
    if (last !== undefined) await prune();
    mkdirSync(dirname(stamp), { recursive: true, mode: 0o700 });
    writeFileSync(stamp, `${new Date().toISOString()}\n`);
  }
  await every(1, "snapshots-pruned", () => pruneSnapshots(places).then(() => startCollecting(places)));
  await every(7, "blobs-pruned", () => pruneBlobs(places, signal));
}

function oldestFirst(folder: string): { path: string; name: string; isOld: boolean }[] {
  return namesIn(folder)
    .map((name) => ({ name, path: join(folder, name), time: statsAt(join(folder, name))?.mtimeMs ?? 0 }))
    .sort((a, b) => a.time - b.time)
    .map(({ time, ...file }) => ({ ...file, isOld: Date.now() - time > KEPT_MS }));
}

/** Drops what has not been used for 30 days, and the older half of the snapshots if the store is over `mostBytes`. */
export async function pruneSnapshots(places: Places, mostBytes = MOST_BYTES): Promise<void> {
  for (const { path, isOld } of ["workspaces", "runs"].flatMap((name) => oldestFirst(historyFolder(places, name))))
    if (isOld) rmSync(path, { recursive: true, force: true });
  const refs = oldestFirst(historyFolder(places, "git", "refs", "snapshots"));
  if (refs.length === 0) return;
  const counts = (await storeGit(places, ["count-objects", "-v"])).toString();
  const bytes = [...counts.matchAll(/^size(?:-pack)?: (\d+)/gm)].reduce((sum, [, kb]) => sum + Number(kb) * 1024, 0);
  for (const [index, { path, isOld }] of refs.entries())
    if (isOld || (bytes > mostBytes && index < refs.length / 2)) rmSync(path, { force: true });
}

/** It may take minutes, so it goes on by itself. The hour spares the objects of a snapshot that is being made. */
function startCollecting(places: Places): void {
  const { args, ...where } = storeCommand(places, ["gc", "--quiet", "--prune=1.hour.ago"]);
  spawn("git", args, { ...where, detached: true, stdio: "ignore", windowsHide: true })
    .on("error", () => {})
    .unref();
}

/** Removes the blobs that are 30 days old and that no session names. If a session cannot be read, it removes none. */
export async function pruneBlobs({ weftHome, piHome }: Places, signal: AbortSignal): Promise<void> {
  const folder = join(weftHome, "blobs");
  const unnamed = new Set(oldestFirst(folder).flatMap(({ name, isOld }) => (isOld ? [name] : [])));
  const homes = [join(weftHome, "sessions"), join(weftHome, SESSIONS_ELSEWHERE), join(piHome, "sessions")];
  const sessions = homes
    .filter((home) => unnamed.size > 0 && existsSync(home))
    .flatMap((home) => readdirSync(home, { recursive: true, encoding: "utf8" }).map((name) => join(home, name)))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  for (const session of sessions) {
    let text = "";
    for await (const chunk of createReadStream(session, { encoding: "latin1", signal })) {
      // An id may lie across two chunks, and in a UTF-16 file it has a NUL after each digit.
      text = text.slice(-100) + String(chunk).replaceAll("\0", "");
      for (const [id] of text.matchAll(BLOB_ID)) unnamed.delete(id);
    }
  }
  // A blob may have been stored again in the meantime.
  for (const { name, path, isOld } of oldestFirst(folder))
    if (isOld && unnamed.has(name)) rmSync(path, { force: true });
}
