import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Writes a file that only the user can read. The write is atomic: a reader sees the old file or the new. */
export function writePrivateFile(path: string, content: string | Uint8Array, { flush = true } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function writePrivateJson(path: string, value: unknown, options?: { flush: boolean }): void {
  writePrivateFile(path, `${JSON.stringify(value, null, 2)}\n`, options);
}
