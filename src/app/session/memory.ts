import type { Embedder } from "../../providers/catalogue/choose.ts";
import { embedder } from "../../providers/catalogue/choose.ts";
import { type Memory, openMemory } from "../../sources/memory/memory.ts";
import type { LiveSession } from "./session.ts";

export type SessionMemory = Memory & { close(): Promise<void> };

/** The memory, with the embedding model of the settings if there is one. That model starts only when it is needed. */
export function sessionMemory(session: LiveSession): SessionMemory {
  const { places } = session;
  const { model: name, baseUrl } = session.resources.settings.embedding ?? {};
  let started: Promise<Embedder> | undefined;
  async function embed(texts: readonly string[]): Promise<number[][]> {
    started ??= embedder({ places, name, baseUrl, onProgress: (progress) => session.emit(progress) });
    return (await started).embed(texts);
  }
  return {
    ...openMemory(places, name || baseUrl ? embed : undefined, (text) => session.warn(text)),
    async close(): Promise<void> {
      await (await started?.catch(() => undefined))?.close();
    },
  };
}
