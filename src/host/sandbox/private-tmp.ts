import { lstatSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { realPath } from "../paths.ts";
import type { Bind } from "./platform.ts";

const IN_TMP = /(?<![\w.-])\/tmp\/([^/:\s"']+)/g;

/**
 * Shows `own` as `/tmp`. What the command needs from the machine's `/tmp` stays visible, read-only: each entry that
 * holds one of `paths`, or that a variable such as PATH names.
 */
export function privateTmp(own: string, paths: string[], env: Record<string, string | undefined>): Bind[] {
  if (paths.includes("/tmp")) return [];
  const names = new Set([
    ...paths.flatMap(entryOf),
    ...Object.values(env).flatMap((value = "") => [...value.matchAll(IN_TMP)].flatMap(([path]) => entryOf(path))),
  ]);
  const binds: Bind[] = [{ from: own, to: "/tmp", writable: true }];
  for (const name of names) {
    const [outside, inside] = [join("/tmp", name), join(own, name)];
    const entry = lstatSync(outside, { throwIfNoEntry: false });
    if (!entry) continue;
    const standing = lstatSync(inside, { throwIfNoEntry: false });
    if (standing?.isSymbolicLink()) rmSync(inside);
    if (!entry.isSymbolicLink()) binds.push({ from: outside, to: outside, writable: false });
    else if (!standing || standing.isSymbolicLink()) {
      // A mount would show the link's target at a second path, where nothing hides its credentials.
      symlinkSync(realPath(outside), inside);
      for (const target of entryOf(realPath(outside))) names.add(target);
    }
  }
  return binds;
}

function entryOf(path: string): string[] {
  const [, top, name] = path.split("/");
  return top === "tmp" && name && name !== "." && name !== ".." ? [name] : [];
}
