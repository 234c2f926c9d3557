import { statSync } from "node:fs";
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
  const path = realPath(authPath(home));
  const unlock = await waitForLock(path);
  try {
    const entries = await readAuthFile(home);
    const entry = await change(entries[name]);
    if (JSON.stringify(entry) !== JSON.stringify(entries[name])) writePrivateJson(path, { ...entries, [name]: entry });
    return entry;
  } finally {
    unlock();
  }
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
