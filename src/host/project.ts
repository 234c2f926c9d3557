import { statSync } from "node:fs";
import { dirname } from "node:path";
import { orUndefined } from "../parse/or-undefined.ts";
import { isInside } from "./paths.ts";
import type { Places } from "./places.ts";
import { findRepository } from "./repository.ts";

/** A folder whose settings apply, and whether the user lets them run code or grant a right. */
export type ProjectFolder = { path: string; trusted: boolean };

/**
 * The folders above the workspace that belong to its project, outermost first. They end at the top of the checkout.
 * Outside a checkout they end below the home folder, or below one that other users control, such as `/tmp`.
 */
export function foldersAbove({ workspace, userHome }: Pick<Places, "workspace" | "userHome">): string[] {
  const root = findRepository(workspace)?.root;
  const belongs = (folder: string): boolean =>
    !isInside(folder, userHome) &&
    dirname(folder) !== folder &&
    (root === undefined || isInside(root, userHome) ? isUsersOwn(folder) : isInside(root, folder));
  const folders: string[] = [];
  for (let folder = dirname(workspace); belongs(folder); folder = dirname(folder)) folders.unshift(folder);
  return folders;
}

function isUsersOwn(folder: string): boolean {
  const stats = orUndefined(() => statSync(folder));
  return stats !== undefined && stats.uid === process.getuid?.() && (stats.mode & 0o002) === 0;
}
