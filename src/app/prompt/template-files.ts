import { resolve } from "node:path";
import { expandHome, isInside } from "../../host/paths.ts";
import { mentionedWords } from "../../sources/markdown.ts";
import { statOf } from "../../sources/paths.ts";
import { allowedRealPath, type Scan, skipAndWarn, startScan } from "../../sources/scan.ts";
import type { Template } from "../../sources/skills/commands.ts";
import { isGuarded } from "../safety/policy-context.ts";
import type { Runtime } from "../session/runtime.ts";
import { attachedFile } from "./attachments.ts";
import type { InputBlock } from "./input.ts";

/**
 * The files that a filled-in template names with `@`. Whoever wrote the template chose them, so each is checked as an
 * instruction file's import is.
 */
export function templateFiles(
  text: string,
  template: Template,
  { places, resources, events }: Pick<Runtime, "places" | "resources" | "events">,
): InputBlock[] {
  const guards = (path: string): boolean => isGuarded(path, places, resources.settings.permissions);
  const scan: Scan = { ...startScan(places, resources.trusted), ignores: resources.ignores, guards };
  const blocks = mentionedWords(text).flatMap((word) => {
    // Merely looking at a network path makes Windows send the user's credentials there.
    if (/^[\\/]{2}/.test(word)) return [];
    const name = expandHome(word, places.userHome);
    const written = name.replace(/:\d+-\d+$/, "");
    const base = [places.workspace, scan.root].find((folder) => statOf(resolve(folder, written))?.isFile());
    const path = resolve(base ?? places.workspace, written);
    const origin = { path, layer: "workspace", boundary: scan.root, imported: true } as const;
    if (!base)
      return (/\.(md|txt)$/i.test(name) ? skipAndWarn(scan, origin, "there is no such file") : undefined) ?? [];
    // The user's own template may name a file anywhere, whatever the folder's trust.
    const trusted = scan.trusted || !(template.inProject || isInside(scan.root, path));
    return (allowedRealPath({ ...scan, trusted }, origin) && attachedFile(base, name)) || [];
  });
  for (const { source, reason } of scan.skipped)
    events.warn(`${template.source}: @${source} is not attached: ${reason}`);
  return blocks;
}
