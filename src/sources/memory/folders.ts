import { basename, join } from "node:path";
import { homeOf } from "../owners.ts";
import type { Scan } from "../scan.ts";

export type MemoryScope = "project" | "user";

/** `owner` names the tool whose folder it is, if that is not weft. Such a folder is never written. */
export type MemoryFolder = { path: string; scope: MemoryScope; owner?: string };

export const INDEX_NAME = "MEMORY.md";

/** All worktrees of a repository share the same memory folders. */
export function memoryFolders(scan: Scan): Record<"user" | "claude" | "project", MemoryFolder> {
  const { places, repository } = scan;
  const { weftHome, userHome, workspace } = places;
  const project = repository && repository.root !== userHome ? repository.mainRoot : workspace;
  const claudeName = project.replace(/[^A-Za-z0-9]/g, "-");
  const slug = basename(project).replace(/[^\w-]/g, "");
  const ownName = `${slug.slice(0, 40) || "project"}-${fnv64(project)}`;
  return {
    user: { path: join(weftHome, "memory", "user"), scope: "user" },
    claude: {
      path: join(homeOf(scan, "claudeCode"), "projects", claudeName, "memory"),
      scope: "project",
      owner: "Claude Code",
    },
    project: { path: join(weftHome, "memory", "projects", ownName), scope: "project" },
  };
}

/** 64-bit FNV-1a. Loading `node:crypto` would cost more than all the rest of finding the sources. */
export function fnv64(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, "0");
}
