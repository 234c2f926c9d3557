import { mkdirSync, mkdtempSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { removeFolder } from "./files.ts";
import type { NamespaceHolder } from "./holder.ts";
import type { Overlay, OverlayLayers } from "./platform.ts";

/**
 * Where the overlays are mounted, in the sandbox's folder. Commands must not see it: a view shows its folder whole,
 * without the masks that hide credentials at the usual path.
 */
export const OVERLAYS = "overlays";

/** Undefined if the kernel refuses: it needs Linux 5.11, no mount inside a layer, and changes kept on a local disk. */
export async function mountOverlay(
  holder: NamespaceHolder,
  { mount, folder }: { mount: string; folder: string },
  { lowers, upper }: OverlayLayers,
): Promise<Overlay | undefined> {
  const own = mkdtempSync(join(folder, OVERLAYS, "o"));
  const view = join(own, "view");
  const top = upper ?? own;
  // The kernel refuses a work folder that a volatile mount has used.
  await removeFolder(join(top, "work"));
  for (const path of [view, join(top, "files"), join(top, "work")]) mkdirSync(path, { recursive: true });
  // Each layer is named by a link, since a comma or a colon in its path would split the options.
  const [upperLink, ...lowerLinks] = [top, ...lowers].map((layer, index) => {
    symlinkSync(layer, join(own, `${index}`));
    return relative(folder, join(own, `${index}`));
  });
  // Without `volatile`, unmounting waits until the whole disk is synced.
  const options = `userxattr,volatile,lowerdir=${lowerLinks.join(":")},upperdir=${upperLink}/files,workdir=${upperLink}/work`;
  if (!(await holder.run([mount, "-n", "-t", "overlay", "-o", options, "overlay", view]))) return undefined;
  // Removing the folder from outside the namespace also unmounts it.
  return { view, changes: join(top, "files"), remove: () => removeFolder(own) };
}
