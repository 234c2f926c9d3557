import { join } from "node:path";
import picomatch from "picomatch";
import { WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { CLOCK_LAG_MS, statsAt } from "../../host/history/listing.ts";
import { isInside, namesIn, pathFrom, shownPath } from "../../host/paths.ts";
import type { PolicyContext } from "../../permissions/policy.ts";

/**
 * Tells the guard what a command must not destroy unasked: whatever of the workspace the history leaves out. A file that
 * was made during one of the `spans` is spared the question, since the session's own commands made it.
 */
export function unheldIn(
  workspace: string,
  leftOut: readonly string[],
  spans: readonly (readonly [from: number, to: number])[],
): NonNullable<PolicyContext["unheld"]> {
  const outside = leftOut.map((path) => join(workspace, path));
  function isLost(path: string): boolean {
    const stats = pathFrom(workspace, path) === undefined ? undefined : statsAt(path);
    if (!stats || !(stats.isFile() || stats.isSymbolicLink())) return false;
    if (spans.some(([from, to]) => stats.birthtimeMs >= from - CLOCK_LAG_MS && stats.birthtimeMs <= to + 1))
      return false;
    return stats.size > WHOLE_FILE_LIMIT || outside.some((each) => isInside(each, path));
  }
  return (path, isGlob) => {
    const lost = (isGlob ? expand(path) : [path]).find(isLost);
    return lost && shownPath(lost, { workspace });
  };
}

/** The paths that a shell's glob may stand for. */
function expand(glob: string): string[] {
  const [top = "", ...names] = glob.split("/");
  return names.reduce(
    (folders, name) =>
      folders.flatMap((folder) =>
        (/[*?[(]/.test(name) ? namesIn(`${folder}/`).filter((each) => picomatch.isMatch(each, name)) : [name]).map(
          (each) => `${folder}/${each}`,
        ),
      ),
    [top],
  );
}
