import { isAbsolute } from "node:path";
import picomatch from "picomatch";
import { shownPath, slashed } from "../../host/paths.ts";
import { plainName } from "../../text/look-alike.ts";
import type { Scope } from "./scope.ts";

/** `globs` is a list with commas between. A glob that starts with `!` excludes files. */
export function globMatcher(globs: string, scope: Scope): (relative: string) => boolean {
  const all = globs.split(/,\s*(?![^{]*\})/).filter((glob) => glob && glob !== "!");
  const wanted = all.filter((glob) => !glob.startsWith("!")).map((glob) => singleMatcher(glob, scope));
  const unwanted = all.filter((glob) => glob.startsWith("!")).map((glob) => singleMatcher(glob.slice(1), scope));
  return (relative) =>
    (!wanted.length || wanted.some((matches) => matches(relative))) && !unwanted.some((matches) => matches(relative));
}

/**
 * A glob without a slash matches names at any depth. One with a slash may be relative to the searched folder or the
 * workspace, or absolute. One without a star also matches everything in a folder of that name.
 */
function singleMatcher(glob: string, { folder, host }: Scope): (relative: string) => boolean {
  const bare = plainName(glob).replace(/^\.\/|\/$/g, "") || "**";
  const whole = bare.includes("/") ? bare : `**/${bare}`;
  // Web frameworks name folders `(store)`, `[...rest]` and `[id]`. Only the last could also be meant as a pattern.
  const escaped = (text: string): string => text.replace(/(?<!\\)[()[\]]/g, "\\$&");
  const readings = [whole.replace(/(?<![@!?*+])\([^|()]*\)|\[+\.{3}[^\]]*\]+/g, escaped), escaped(whole)];
  const isFolder = !bare.includes("*") || glob.endsWith("/");
  const matches = picomatch(
    [...new Set(readings)].flatMap((each) => (isFolder ? [each, `${each}/**`] : each)),
    { dot: true },
  );
  const prefix = isAbsolute(glob) ? slashed(folder) : shownPath(folder, host.places);
  return (relative) => matches(plainName(relative)) || (whole === bare && matches(plainName(`${prefix}/${relative}`)));
}
