import { lstatSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import { realPath } from "../paths.ts";
import type { Places } from "../places.ts";
import { lock } from "../sessions/lock.ts";
import { readJsonFile } from "../text/json-file.ts";
import { writePrivateJson } from "../text/private-file.ts";

// `auth.json` holds every saved key and token, one entry for each name. Tools and the sandbox cannot read it, and the
// value of each member that is named `access` or `refresh`, or ends in `key`, `token` or `secret`, is redacted.

type Home = Pick<Places, "weftHome">;

/** Longer than another process can take to refresh a token. */
const LOCK_WAIT_MS = 90_000;

export function authPath({ weftHome }: Home): string {
  return join(weftHome, "auth.json");
}

/**
 * Where `auth.json` moves once it holds a token, leaving a link. Linux's sandbox hides a file only until it is replaced,
 * as each refresh does, but it hides a folder for good.
 */
export function tokenFolder({ weftHome }: Home): string {
  return join(weftHome, "tokens");
}

/** A sandbox hides only what exists when a command starts, and the user may sign in while one runs. */
export function makeTokenFolder(home: Home): void {
  orUndefined(() => mkdirSync(tokenFolder(home), { recursive: true, mode: 0o700 }));
}

/** Changes whenever the file is written. */
export function authFileStamp(home: Home): string | undefined {
  const stat = orUndefined(() => statSync(authPath(home), { throwIfNoEntry: false }));
  return stat && `${stat.ino}:${stat.mtimeMs}`;
}

export async function readAuthFile(home: Home): Promise<Record<string, unknown>> {
  const file = await readJsonFile(authPath(home));
  if (!file) return {};
  if (isRecord(file.value)) return file.value;
  throw new UsageError(`${authPath(home)}:1: it must be an object. Remove the file and run weft auth PROVIDER`);
}

/**
 * Replaces an entry with what `change` makes of it. Undefined removes it. No other process writes in the meantime, so
 * a refresh token that is valid only once can be used inside `change`.
 */
export async function updateAuthEntry<T>(
  home: Home,
  name: string,
  change: (saved: unknown) => T | Promise<T>,
): Promise<T> {
  // The lock keeps its name when the file moves.
  const unlock = await waitForLock(realPath(authPath(home)).replace(/\/tokens(\/auth\.json)$/, "$1"));
  try {
    const entries = await readAuthFile(home);
    const entry = await change(entries[name]);
    if (JSON.stringify(entry) !== JSON.stringify(entries[name]))
      write(home, { ...entries, [name]: entry }, isRecord(entry) && entry.type === "oauth");
    return entry;
  } finally {
    unlock();
  }
}

function write(home: Home, entries: Record<string, unknown>, isToken: boolean): void {
  const path = authPath(home);
  const moves =
    isToken && process.platform === "linux" && !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  writePrivateJson(moves ? join(tokenFolder(home), "auth.json") : realPath(path), entries);
  if (!moves) return;
  const link = `${path}.link`;
  rmSync(link, { force: true });
  symlinkSync("tokens/auth.json", link);
  renameSync(link, path);
}

async function waitForLock(path: string): Promise<() => void> {
  const { setTimeout } = process.getBuiltinModule("node:timers/promises");
  for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; ) {
    const unlock = lock(path);
    if (unlock) return unlock;
    // Two processes that ask together may both fail, so each waits a different time.
    await setTimeout(10 + Math.random() * 40);
  }
  throw new Error(`Another weft is still changing ${path}. If none is running, remove the folder ${path}.lock`);
}
