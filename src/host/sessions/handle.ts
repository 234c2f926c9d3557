import { resolve } from "node:path";
import type { SessionStore } from "../../log/store.ts";
import { UsageError } from "../../parse/parse.ts";
import { memoryStore as inMemory } from "./memory.ts";
import { fileStore as inFiles } from "./store.ts";

/** Where sessions are kept. It is a handle: only `fileStore` and `memoryStore` make one. */
export type Store = { readonly kind: "files" | "memory" };

// Exporting `SessionStore` would make every type of the log public, so the library hands out opaque handles.
const stores = new WeakMap<Store, SessionStore>();

function handleOf(kind: Store["kind"], store: SessionStore): Store {
  const handle = { kind };
  stores.set(handle, store);
  return handle;
}

/** Sessions as files under `folder`, laid out as in the weft home. */
export function fileStore(folder: string): Store {
  if (typeof folder !== "string" || !folder) throw new UsageError("fileStore needs the path of a folder");
  return handleOf("files", inFiles(resolve(folder)));
}

/** Sessions that touch no disk, and last as long as the store. */
export function memoryStore(): Store {
  return handleOf("memory", inMemory());
}

export function storeBehind(handle: Store): SessionStore {
  const store = stores.get(handle);
  if (!store) throw new UsageError("createAgent: store must come from fileStore() or memoryStore()");
  return store;
}
