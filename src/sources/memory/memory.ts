import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import type { Notice } from "../../log/entries.ts";
import { UsageError } from "../../parse/parse.ts";
import { withoutRepeats } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import type { OtherFiles } from "../owners.ts";
import { freshScan, startScan } from "../scan.ts";
import type { Embed } from "./embeddings.ts";
import { type MemoryFolder, type MemoryScope, memoryFolders } from "./folders.ts";
import type { Retrieve, RetrieveOptions } from "./retrieval.ts";
import { addMemory, type MemoryFile, type ReadCache, readMemories, removeMemory } from "./store.ts";

export type Memory = {
  /** Where weft keeps each kind, for the user to edit. */
  folders: Record<MemoryScope, string>;
  list(): Promise<MemoryFile[]>;
  /** Saving the same text again changes nothing. */
  save(text: string, scope?: MemoryScope): Promise<{ name: string; path: string }>;
  /** Takes a memory's name, file name or path. `scope` chooses when both have the name. */
  forget(name: string, scope?: MemoryScope): Promise<MemoryFile>;
  /** The few memories that are relevant to a prompt, within `tokens`, except those whose source is in `loaded`. */
  retrieve(prompt: string, options: RetrieveOptions): Promise<Notice[]>;
};

/** Every call sees the files as they are now. Nothing is written until something is saved or embedded. */
export function openMemory(
  places: Places,
  embed?: Embed,
  warn?: (message: string) => void,
  others?: OtherFiles,
): Memory {
  const scan = startScan(places, false, others);
  const { user, claude, project } = memoryFolders(scan);
  const own: Record<MemoryScope, MemoryFolder> = { user, project };
  const cache: ReadCache = new Map();
  const warnOnce = withoutRepeats((message) => warn?.(message));
  let retrieve: Retrieve | undefined;

  async function list(): Promise<MemoryFile[]> {
    const fresh = freshScan(scan);
    const found = await Promise.all([project, user, claude].map((folder) => readMemories(fresh, folder, cache)));
    fresh.warnings.forEach(warnOnce);
    return found.flat();
  }

  return {
    folders: { user: user.path, project: project.path },
    list,
    async save(written: string, scope: MemoryScope = "project"): Promise<{ name: string; path: string }> {
      const text = written.trim().replace(/\r\n?/g, "\n");
      if (!text) throw new UsageError("There is nothing to remember. Give the text");
      const same = (await list()).find((memory) => !memory.owner && memory.scope === scope && memory.text === text);
      return same ?? addMemory(own[scope], text);
    },
    async forget(name: string, scope?: MemoryScope): Promise<MemoryFile> {
      const memory = named(await list(), name.trim(), scope);
      if (memory.owner) throw new UsageError(`${memory.source} is ${memory.owner}'s, and weft never changes it`);
      await removeMemory(own[memory.scope], memory);
      return memory;
    },
    async retrieve(prompt: string, options: RetrieveOptions): Promise<Notice[]> {
      const memories = await list();
      if (memories.length === 0) return [];
      const { retriever } = await import("./retrieval.ts");
      retrieve ??= retriever(embed && { embed, cachePath: join(project.path, ".embeddings.json"), warn: warnOnce });
      return retrieve(memories, prompt, options);
    },
  };
}

function named(memories: MemoryFile[], wanted: string, scope: MemoryScope | undefined): MemoryFile {
  const matches = memories.filter(({ name, source, path }) =>
    [name, `${name}.md`, source, path].some((each) => each.toLowerCase() === wanted.toLowerCase()),
  );
  const found = matches.find((memory) => memory.scope === scope) ?? matches[0];
  if (found) return found;
  const names = memories.map(({ name }) => name);
  throw new UsageError(`There is no memory named ${wanted}.${suggestion(wanted, names)}`);
}
