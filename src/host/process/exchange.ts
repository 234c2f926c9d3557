import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { head } from "../../text/strings.ts";
import { onAbortOrTimeout } from "../async.ts";
import { slashed } from "../paths.ts";
import type { Places } from "../places.ts";
import { readTextFile } from "../text/text-file.ts";
import { startChild } from "./child.ts";
import { shellLaunch, shellQuoted } from "./shell.ts";

/** `code` is null if it was killed. */
export type Exchange = { code: number | null; timedOut: boolean; stdout: string; stderr: string };

type ExchangeOptions = { cwd: string; env: Places["env"]; input: string; seconds: number; signal: AbortSignal };

const KEPT_BYTES = 8 * 1024 * 1024;

/**
 * Runs a shell command on some input, and keeps its two outputs apart. A child has one pipe, which takes stderr here,
 * so the other two streams are files. Unlike Node's sockets, those also open as /dev/stdin and /dev/stdout.
 */
export async function exchange(command: string, options: ExchangeOptions): Promise<Exchange> {
  const { cwd, env, input, seconds, signal } = options;
  const folder = await mkdtemp(join(tmpdir(), "weft-exchange-"));
  const [inputFile, outputFile] = [join(folder, "in"), join(folder, "out")];
  try {
    await writeFile(inputFile, input);
    const streams = `exec <${shellQuoted(slashed(inputFile))} >>${shellQuoted(slashed(outputFile))}`;
    const decoder = new TextDecoder();
    let stderr = "";
    const child = startChild(shellLaunch(`${streams}; ${command}`, env), {
      cwd,
      stdin: false,
      onData(bytes: Buffer): void {
        if (stderr.length < KEPT_BYTES) stderr = head(stderr + decoder.decode(bytes, { stream: true }), KEPT_BYTES);
      },
    });
    let timedOut = false;
    let stopping: Promise<void> | undefined;
    const unwatch = onAbortOrTimeout(signal, seconds * 1000, (late) => {
      timedOut ||= late;
      stopping ??= child.stop();
    });
    const { code } = await child.ended.finally(unwatch);
    await stopping;
    child.release();
    const output = readTextFile(outputFile, KEPT_BYTES);
    return { code: stopping ? null : code, timedOut, stdout: output && "text" in output ? output.text : "", stderr };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
