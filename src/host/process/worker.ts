import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { onAbortOrTimeout } from "../async.ts";
import { packageRoot } from "../paths.ts";

const TIMEOUT_SECONDS = 30;
const MEGABYTES = 1024;

/**
 * Runs one of the workers that scripts/build.mjs puts in dist/workers/, and gives the message that it posts. Work that
 * takes seconds blocks nothing there, can be stopped, and frees its memory at the end.
 */
export async function runWorker<Result>(
  name: "page" | "pdf" | "image",
  input: unknown,
  signal?: AbortSignal,
): Promise<Result> {
  const worker = new Worker(join(packageRoot(), "dist", "workers", `${name}.cjs`), {
    workerData: input,
    resourceLimits: { maxOldGenerationSizeMb: MEGABYTES },
    execArgv: [],
    // What a library prints must not reach the terminal or an editor's protocol.
    stdout: true,
    stderr: true,
  });
  const stop = new AbortController();
  const release = onAbortOrTimeout(signal ?? stop.signal, TIMEOUT_SECONDS * 1000, () => stop.abort());
  try {
    const [result] = await once(worker, "message", { signal: stop.signal });
    return result;
  } catch (error) {
    signal?.throwIfAborted();
    throw stop.signal.aborted ? new Error(`it took over ${TIMEOUT_SECONDS} s`) : error;
  } finally {
    release();
    await worker.terminate();
  }
}
