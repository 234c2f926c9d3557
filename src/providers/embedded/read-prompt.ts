import type { CallOptions } from "../../model/provider.ts";
import type { Sequence } from "./library.ts";

/** A shorter read, as of one tool's result, is over before a report of its progress would help. */
const LONG_READ_STEPS = 4;

/**
 * Evaluates the part of a prompt that the KV cache lacks, `step` tokens at a time, so that it can be cancelled and can
 * show progress: on a CPU it takes minutes. Returns how many tokens were cached.
 */
export async function readPrompt(
  sequence: Sequence,
  tokens: readonly number[],
  step: number,
  { signal, onProgress }: CallOptions,
): Promise<number> {
  const settled = tokens.slice(0, -1);
  await sequence.adaptStateToTokens(settled, false);
  const reused = sequence.nextTokenIndex;
  const total = settled.length - reused;
  const report = (done: number): void => {
    if (total > LONG_READ_STEPS * step) onProgress({ type: "reading", done, total });
  };
  for (let done = 0; done < total; done += step) {
    signal.throwIfAborted();
    report(done);
    await sequence.evaluateWithoutGeneratingNewTokens(settled.slice(reused + done, reused + done + step));
  }
  report(total);
  return reused;
}
