import type { Places } from "../../host/places.ts";
import { type Embedder, embedder } from "../../providers/catalogue/choose.ts";
import { type Memory, openMemory } from "../../sources/memory/memory.ts";
import { otherFiles } from "../settings/other-agents.ts";
import type { EventBus } from "./events.ts";
import type { Resources } from "./resources.ts";

export type SessionMemory = Memory & { close(): Promise<void> };

/** The memory, with the embedding model of the settings if there is one. That model starts only when it is needed. */
export function sessionMemory(places: Places, resources: Resources, events: EventBus): SessionMemory {
  const { model: name, baseUrl } = resources.settings.embedding ?? {};
  let started: Promise<Embedder> | undefined;
  async function embed(texts: readonly string[]): Promise<number[][]> {
    started ??= embedder({ places, name, baseUrl, onProgress: events.emit });
    return (await started).embed(texts);
  }
  return {
    ...openMemory(places, name || baseUrl ? embed : undefined, events.warn, otherFiles(places, resources)),
    async close(): Promise<void> {
      await (await started?.catch(() => undefined))?.close();
    },
  };
}
