import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "../parse/or-undefined.ts";
import { plainName } from "../text/look-alike.ts";

/** An absolute path as it is spelled on the disk. A part that is not there becomes the one name that looks like it. */
export function spelledOnDisk(path: string): string {
  if (dirname(path) === path || path.length > 4096 || orUndefined(() => lstatSync(path))) return path;
  const [folder, name] = [spelledOnDisk(dirname(path)), basename(path)];
  const wanted = plainName(name);
  const [alike, other] = (orUndefined(() => readdirSync(folder)) ?? []).filter((each) => plainName(each) === wanted);
  return join(folder, alike && !other ? alike : name);
}
