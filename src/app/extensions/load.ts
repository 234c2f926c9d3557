import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import type { Notice } from "../../log/entries.ts";
import type { PromptPart } from "../../log/facts.ts";
import type { Tool } from "../../loop/tool.ts";
import type { ToolCall } from "../../model/messages.ts";
import { messageOf } from "../../text/strings.ts";
import type { CallVerdict, ExtensionCommand, SummaryInput } from "./api.ts";

export type ExtensionOptions = {
  places: Places;
  trusted: boolean;
  /** Installed npm packages, looked for from the weft home, and first from the project if it is trusted. */
  packages: readonly string[];
  /** The names of the built-in tools. */
  reserved?: readonly string[];
  onNotice(text: string): void;
};

/** Every extension of a session, as one. To reload, close it and load again. */
export type Extensions = {
  tools: Tool[];
  commands: (ExtensionCommand & { source: string })[];
  parts: PromptPart[];
  beforeTurn(prompt: string): Promise<Notice[]>;
  intercept(call: ToolCall): Promise<CallVerdict | undefined>;
  /** Read it at each use: it goes away when its extension is set aside. */
  readonly summarise?: ((input: SummaryInput) => Promise<string>) | undefined;
  /** The project's extensions that were not run, because it is not trusted. */
  untrusted: string[];
  close(): Promise<void>;
};

const SCRIPT = /(?<!\.d|\.test|\.spec)\.[cm]?[jt]s$/i;

export async function loadExtensions(options: ExtensionOptions): Promise<Extensions> {
  const { places, trusted, packages, onNotice } = options;
  const ownFolder = join(places.weftHome, "extensions");
  const projectFolder = join(places.workspace, ".weft", "extensions");
  const own = scriptsIn(ownFolder, onNotice);
  const project = projectFolder === ownFolder ? new Map<string, string>() : scriptsIn(projectFolder, onNotice);
  const files = [...(trusted ? new Map([...own, ...project]) : own).values()];
  const untrusted = trusted ? [] : [...project.values()];
  if (files.length + packages.length > 0) {
    const { startExtensions } = await import("./running.ts");
    return Object.assign(await startExtensions(files, options), { untrusted });
  }
  return {
    tools: [],
    commands: [],
    parts: [],
    beforeTurn: async () => [],
    intercept: async () => undefined,
    untrusted,
    close: async () => {},
  };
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
