import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import type { ProjectFolder } from "../../host/project.ts";
import { messageOf } from "../../text/strings.ts";
import { type Hooks, hooksOf } from "./hooks.ts";
import { createRegistry, type Registry } from "./registry.ts";

export type ExtensionOptions = {
  places: Places;
  trusted: boolean;
  /** The project's folders above the workspace, outermost first. */
  above?: readonly ProjectFolder[];
  /** Installed npm packages, looked for from the weft home, and first from the project if it is trusted. */
  packages: readonly string[];
  /** The names of the built-in tools. */
  reserved?: readonly string[];
  onNotice(text: string): void;
};

/** All of a session's extensions, combined. `untrusted` lists the project's that were not run for lack of trust. */
export type Extensions = Hooks & Registry["offered"] & { untrusted: string[] };

const SCRIPT = /(?<!\.d|\.test|\.spec)\.[cm]?[jt]s$/i;

export async function loadExtensions(options: ExtensionOptions): Promise<Extensions> {
  const { places, trusted, packages, onNotice } = options;
  const ownFolder = join(places.weftHome, "extensions");
  const scripts = scriptsIn(ownFolder, onNotice);
  const untrusted: string[] = [];
  for (const folder of [...(options.above ?? []), { path: places.workspace, trusted }]) {
    const path = join(folder.path, ".weft", "extensions");
    for (const [name, file] of path === ownFolder ? [] : scriptsIn(path, onNotice)) {
      if (folder.trusted) scripts.set(name, file);
      else untrusted.push(file);
    }
  }
  const files = [...scripts.values()];
  const registry = createRegistry(options.reserved ?? [], onNotice);
  for (const source of new Set([...files, ...packages])) {
    await registry.load(source, async () => {
      const { importExtension, packageFile } = await import("./module.ts");
      return importExtension(files.includes(source) ? source : packageFile(source, places, trusted), places);
    });
  }
  return Object.assign(hooksOf(registry), registry.offered, { untrusted });
}

/** The folder's scripts and the index files of its subfolders, by name. */
function scriptsIn(folder: string, onNotice: (text: string) => void): Map<string, string> {
  const scripts = new Map<string, string>();
  try {
    if (!existsSync(folder)) return scripts;
    for (const name of readdirSync(folder).sort()) {
      const path = join(folder, name);
      if (name.startsWith(".") || name === "node_modules") continue;
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
        const index = readdirSync(path).find((file) => /^index\.[cm]?[jt]s$/i.test(file));
        if (index) scripts.set(name, join(path, index));
      } else if (SCRIPT.test(name)) scripts.set(name, path);
    }
  } catch (error) {
    onNotice(`The extensions in ${folder} cannot be read: ${messageOf(error)}`);
  }
  return scripts;
}
