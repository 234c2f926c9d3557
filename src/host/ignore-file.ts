import { statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../parse/parse.ts";
import { pathFrom, realPath } from "./paths.ts";
import { readTextFile } from "./text/text-file.ts";

/** Says whether the `.weftignore` of one of the folders hides an absolute path, or the one that it links to. */
export async function weftIgnore(...folders: string[]): Promise<(path: string) => boolean> {
  const files = await Promise.all(folders.map(ignoredIn));
  return (path) => files.some((ignores) => ignores(path));
}

async function ignoredIn(folder: string): Promise<(path: string) => boolean> {
  const source = join(folder, ".weftignore");
  const file = readTextFile(source);
  if (!file) return () => false;
  // Carrying on without the rules would show the model what the user meant to hide.
  if ("problem" in file) throw new UsageError(`${source}: ${file.problem}. Correct it or remove it`);
  if (file.cut) throw new UsageError(`${source}: it is over 8 MB. Make it smaller`);
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true }).add(file.text);

  function matches(path: string): boolean {
    const inside = pathFrom(folder, path);
    if (!inside) return false;
    if (rules.ignores(inside)) return true;
    return rules.ignores(`${inside}/`) && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  }
  return (path) => matches(path) || matches(realPath(path));
}
