import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Writes a JSON file that only the user can read. The write is atomic: a reader sees the old file or the new. */
export function writePrivateJson(path: string, value: unknown, { flush = true } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  try {
    writeFileSync(draft, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600, flush });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
