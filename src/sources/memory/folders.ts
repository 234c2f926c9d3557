import { basename, join } from "node:path";
import type { Places } from "../../host/places.ts";
import type { Repository } from "../../host/repository.ts";

export type MemoryScope = "project" | "user";

/** `owner` names the tool whose folder it is, if that is not weft. Such a folder is never written. */
export type MemoryFolder = { path: string; scope: MemoryScope; owner?: string };

export const INDEX_NAME = "MEMORY.md";

/** All worktrees of a repository share the same memory folders. */
export function memoryFolders(
  places: Places,
  repository: Repository | undefined,
): Record<"user" | "claude" | "project", MemoryFolder> {
  const { weftHome, userHome, workspace } = places;
  const project = repository && repository.root !== userHome ? repository.mainRoot : workspace;
  const claudeName = project.replace(/[^A-Za-z0-9]/g, "-");
  const slug = basename(project).replace(/[^\w-]/g, "");
  const ownName = `${slug.slice(0, 40) || "project"}-${fnv64(project)}`;
  return {
    user: { path: join(weftHome, "memory", "user"), scope: "user" },
    claude: { path: join(userHome, ".claude/projects", claudeName, "memory"), scope: "project", owner: "Claude Code" },
    project: { path: join(weftHome, "memory", "projects", ownName), scope: "project" },
  };
}

/** 64-bit FNV-1a. Loading `node:crypto` would cost more than all the rest of finding the sources. */
export function fnv64(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, "0");
}
