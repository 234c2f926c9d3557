import { closeSync, constants, fstatSync, openSync, readSync, statSync } from "node:fs";
import { UsageError } from "../../parse/parse.ts";
import { decode } from "./encoding.ts";

/**
 * `text` has LF line endings. `bytes` is the file's whole size, `cut` says that not all of it was read, and `guess` is
 * its encoding if that had to be guessed.
 */
type TextFile = { text: string; bytes: number; cut: boolean; guess?: string } | { problem: string };

const DEFAULT_LIMIT = 8 * 1024 * 1024;

/** Reads a settings or instruction file, however it was saved. Undefined if there is none. */
export function readTextFile(path: string, limit = DEFAULT_LIMIT): TextFile | undefined {
  let descriptor: number | undefined;
  try {
    // Most of the files that are looked for are absent, and a stat is cheaper than an exception.
    if (!statSync(path, { throwIfNoEntry: false })) return undefined;
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) return { problem: stats.isDirectory() ? "it is a folder" : "it is not a regular file" };
    const buffer = Buffer.allocUnsafe(Math.min(stats.size, limit));
    const decoded = decode(buffer.subarray(0, readSync(descriptor, buffer)));
    if (!decoded) return { problem: "it is not text" };
    const { text, guess } = decoded;
    return { text: text.replace(/\r\n?/g, "\n"), bytes: stats.size, cut: stats.size > limit, guess };
  } catch (error) {
    const code = errorCode(error);
    return code === "ENOENT" || code === "ENOTDIR" ? undefined : { problem: `it cannot be read (${code ?? error})` };
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** As `readTextFile`, for callers to which an unreadable file is the same as none. */
export function readText(path: string, limit?: number): string | undefined {
  const file = readTextFile(path, limit);
  return file && "text" in file ? file.text : undefined;
}

/** As `readTextFile`, for a file that is of no use unless all of it is read. It throws if that cannot be done. */
export function readWholeText(path: string): string | undefined {
  const file = readTextFile(path);
  if (file && "problem" in file) throw new UsageError(`${path}: ${file.problem}. Correct it or remove it`);
  if (file?.cut) throw new UsageError(`${path}: it is over 8 MB. Make it smaller`);
  return file?.text;
}

/** A system error's code, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
