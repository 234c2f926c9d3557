import { existsSync, mkdirSync, rmSync, statfsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Places } from "../../../host/places.ts";
import { lock } from "../../../host/sessions/lock.ts";
import type { CallOptions } from "../../../model/provider.ts";
import { convert } from "./convert.ts";
import { download, sizeOf } from "./download.ts";
import { hubFetchOptions, hubUrl } from "./hub.ts";
import { refusalMessage, refusalRemedy, type Weights } from "./weights.ts";

/** The converted file is a little over half the size of the original, and both exist for a moment. */
const ROOM_TO_CONVERT = 0.55;

function gigabytes(bytes: number): string {
  return `${(bytes / 1e9).toFixed(1)} GB`;
}

/** Creates `path` with `make` unless it exists. If another weft is creating it, this waits for that one. */
export async function makeOnce(
  path: string,
  { signal, onProgress }: CallOptions,
  make: () => Promise<void>,
): Promise<void> {
  for (let waits = 0; !existsSync(path); waits++) {
    mkdirSync(dirname(path), { recursive: true });
    const release = lock(path);
    if (!release) {
      if (waits === 0)
        onProgress({ type: "notice", level: "info", text: `Waiting for another weft to fetch ${basename(path)}.` });
      await sleep(500, undefined, { signal });
      continue;
    }
    try {
      return existsSync(path) ? undefined : await make();
    } finally {
      release();
    }
  }
}

/** Downloads the weights, and converts them if need be, unless they are already on this machine. */
export async function obtainWeights(places: Places, { path, missing }: Weights, options: CallOptions): Promise<void> {
  if (!missing) return;
  const { repo, files } = missing;
  const { signal, onProgress } = options;
  const folder = dirname(path);
  const targetOf = (file: { path: string }): string => join(folder, basename(file.path));
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const reporter = (label: string): ((share: number) => void) => {
    let last = -1;
    return (share) => {
      const percent = Math.floor(share * 100);
      if (percent !== last) onProgress({ type: "download", label, done: Math.round(share * total), total });
      last = percent;
    };
  };

  await makeOnce(path, options, async () => {
    const have = files.reduce((sum, file) => sum + sizeOf(targetOf(file)) + sizeOf(`${targetOf(file)}.part`), 0);
    const needed = total - have + (missing.convert ? total * ROOM_TO_CONVERT : 0);
    const { bavail, bsize } = statfsSync(folder);
    if (bavail * bsize < needed) {
      throw new Error(
        `${repo} needs ${gigabytes(needed)} in ${folder}, which has ${gigabytes(bavail * bsize)} free. Make room, or move WEFT_HOME`,
      );
    }
    const text = `Downloading ${repo} (${gigabytes(total)}) to ${folder}, once.`;
    onProgress({ type: "notice", level: "info", text });
    const report = reporter(`Downloading ${repo}`);
    let done = 0;
    for (const file of files) {
      const url = hubUrl(places, repo, file.path);
      const onBytes = (bytes: number): void => report((done + bytes) / total);
      const outcome = existsSync(targetOf(file))
        ? undefined
        : await download(url, file, targetOf(file), hubFetchOptions(places, signal), onBytes);
      if (outcome) throw new Error(`${refusalMessage(repo, outcome.refused)} ${refusalRemedy(repo)}`);
      done += file.size;
    }
    if (!missing.convert) return;
    const names = files.map((file) => file.path);
    await convert({ folder, names }, path, signal, reporter(`Converting ${repo}`));
    for (const file of files) rmSync(targetOf(file));
  });
}
