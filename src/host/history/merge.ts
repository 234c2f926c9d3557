import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Places } from "../places.ts";
import { storeGit } from "./store.ts";

/** Makes in `current` the change that leads from `base` to `other`. Undefined for a conflict, binary data or no git. */
export async function mergeBytes(
  places: Places,
  versions: [current: Uint8Array, base: Uint8Array, other: Uint8Array],
): Promise<Uint8Array | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "weft-merge-"));
  try {
    for (const [index, bytes] of versions.entries()) writeFileSync(join(folder, String(index)), bytes);
    const paths = versions.map((_, index) => join(folder, String(index)));
    return await storeGit(places, ["merge-file", "--stdout", ...paths]).catch(() => undefined);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
