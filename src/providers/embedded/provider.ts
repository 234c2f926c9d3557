import { createQueue } from "../../host/async.ts";
import type { Places } from "../../host/places.ts";
import type { CallOptions, Progress, Provider, Reply, Request } from "../../model/provider.ts";
import { messageOf } from "../../text/strings.ts";
import { messageFrom, newDraft } from "../draft.ts";
import { type Engine, startEngine } from "./engine.ts";
import { embeddedModel, findWeights } from "./weights/weights.ts";

const WAITING_EVERY_S = 10;

/** A model that runs in this process. Its first request installs, downloads and loads whatever it needs. */
export async function chooseEmbedded(
  places: Places,
  name: string,
  contextWindow?: number,
): Promise<{ provider: Provider; warnings: string[] }> {
  const { weights, warnings } = await findWeights(places, name);
  const model = { ...embeddedModel(weights, contextWindow), images: false };
  if (contextWindow && contextWindow > model.contextWindow) {
    warnings.push(`${model.id} was trained for ${model.contextWindow} tokens, so the window is that.`);
  }
  const closing = new AbortController();
  let engine: Engine | undefined;
  const enqueue = createQueue();

  async function answer(request: Request, options: CallOptions): Promise<Reply> {
    const timestamp = Date.now();
    const signal = AbortSignal.any([options.signal, closing.signal]);
    let seconds = 0;
    let ticker: NodeJS.Timeout | undefined;
    const onProgress = (progress: Progress): void => {
      seconds = 0;
      ticker?.refresh();
      options.onProgress(progress);
    };
    const call = { ...options, signal, onProgress };
    const draft = newDraft(onProgress);
    try {
      signal.throwIfAborted();
      // Installing and downloading report their own progress. Only after them is there a model to wait for.
      engine ??= await startEngine(places, weights, model.contextWindow, call);
      ticker = setInterval(() => {
        seconds += WAITING_EVERY_S;
        options.onProgress({ type: "waiting", seconds });
      }, WAITING_EVERY_S * 1000);
      const failure = await engine.generate(request, draft, call);
      if (failure) return { failure };
    } catch (error) {
      if (!signal.aborted) return { failure: { kind: "invalid", message: messageOf(error) } };
    } finally {
      clearInterval(ticker);
    }
    return { message: messageFrom(draft, request, { api: "node-llama-cpp", model }, timestamp) };
  }

  const provider: Provider = {
    model,
    complete: (request, options) => enqueue(() => answer(request, options)),
    async close(): Promise<void> {
      closing.abort();
      await enqueue(() => engine?.close());
    },
  };
  return { provider, warnings };
}
