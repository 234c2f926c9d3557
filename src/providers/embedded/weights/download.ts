import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, renameSync, rmSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { type FetchOptions, fetchUrl } from "../../../host/http/fetch.ts";
import { errorCode } from "../../../host/text/text-file.ts";
import { messageOf } from "../../../text/strings.ts";
import type { HubFile } from "./hub.ts";

/** How many tries in a row may fail without downloading anything. */
const MAX_STALLED_TRIES = 3;

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * Fetches a file to `target`, which appears only once it is whole and its checksum is right.
 * What an interrupted run fetched is kept beside it, and the next run goes on from there.
 */
export async function download(
  url: string,
  file: HubFile,
  target: string,
  http: FetchOptions,
  onBytes: (bytes: number) => void,
): Promise<{ refused: number } | undefined> {
  const part = `${target}.part`;
  if (sizeOf(part) > file.size) rmSync(part);
  let most = sizeOf(part);
  for (let stalled = 0; sizeOf(part) < file.size; ) {
    let cause = "the connection closed early";
    try {
      const status = await fetchRest(url, part, file.size, http, onBytes);
      if (status >= 400 && status < 500 && status !== 429) return { refused: status };
      if (status >= 300) cause = `HTTP ${status}`;
    } catch (error) {
      http.signal?.throwIfAborted();
      cause = errorCode(error) === "ENOSPC" ? "the disk is full" : (errorCode(error) ?? messageOf(error));
    }
    stalled = sizeOf(part) > most ? 0 : stalled + 1;
    most = Math.max(most, sizeOf(part));
    if (stalled === MAX_STALLED_TRIES) {
      throw new Error(`The download of ${file.path} stopped (${cause}). Run weft again to go on from there`);
    }
  }
  if ((await digestOf(part, file, http.signal)) !== file.digest) {
    rmSync(part);
    throw new Error(`${file.path} does not match its checksum, so it was deleted. Run weft again to fetch it anew`);
  }
  renameSync(part, target);
  return undefined;
}

async function fetchRest(
  url: string,
  part: string,
  size: number,
  http: FetchOptions,
  onBytes: (bytes: number) => void,
): Promise<number> {
  const have = sizeOf(part);
  const response = await fetchUrl(url, {
    ...http,
    headers: { ...http.headers, ...(have > 0 && { range: `bytes=${have}-` }) },
  });
  const status = response.statusCode ?? 0;
  if (status !== 200 && status !== 206) {
    response.destroy();
    return status;
  }
  // A server that ignores the range sends the whole file again.
  let bytes = status === 206 ? have : 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of response) {
      bytes += chunk.length;
      yield chunk;
      if (bytes > size) return;
      onBytes(bytes);
    }
  }
  await pipeline(counted, createWriteStream(part, { flags: status === 206 ? "a" : "w" }));
  return status;
}

async function digestOf(path: string, file: HubFile, signal?: AbortSignal): Promise<string> {
  const hash = file.digest.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${file.size}\0`);
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest("hex");
}
