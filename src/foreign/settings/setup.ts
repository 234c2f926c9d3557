import { skippedPart } from "../../context/prompt.ts";
import type { IgnoreFile } from "../../host/ignore-file.ts";
import { displayPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { type JsonFile, readJsonFile } from "../../host/text/json-file.ts";
import type { PromptPart } from "../../log/facts.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import type { CommandHook } from "./command-hook.ts";

/** Something in another agent's file that would run code or grant a right, and so needs the user's yes. */
export type Offer = {
  /** The absolute path of the file. */
  file: string;
  /** What it is, such as `hooks`. An answer is kept for the file and the kind together. */
  kind: string;
  /** What the question lists. It holds no secret. */
  items: string[];
  /** Whether the file is the project's, or one of the user's own. */
  scope: "folder" | "home";
};

export type RuleVerdict = "allow" | "ask" | "deny";

/** A permission rule in weft's syntax. `origin` says how and where the user wrote it. */
export type ImportedRule = { verdict: RuleVerdict; text: string; origin: string };

/** An entry in the form of `mcpServers`. */
export type ImportedServer = {
  name: string;
  entry: unknown;
  /** The file that names it, and the folder that it starts in. */
  source: string;
  folder: string;
  /** `FILE:LINE`. */
  locate(): Promise<string>;
  /** What `${NAME}` may stand for besides the environment, or false if it is plain text. */
  variables?: Record<string, string> | false;
  /** Which of its tools to offer. */
  tools?: { only?: string[]; except: string[] };
};

/** What is left of a plugin once its hooks and servers are taken: the folders and files of all the rest. */
export type ImportedPlugin = {
  name: string;
  variables: Record<string, string> & { CLAUDE_PLUGIN_ROOT: string; CLAUDE_PLUGIN_DATA: string };
  skills: string[];
  commands: string[];
  agents: string[];
};

/** What the readers need, and where they say what became of each file. */
export type Reading = {
  places: Places;
  /** The project's folders, from its top down to the workspace. */
  folders: string[];
  /** Whether the user has said yes. Every offer is also noted, so that the user can be asked. */
  accepts(offer: Offer): boolean;
  /** For `weft context`. */
  parts: PromptPart[];
  warnings: string[];
};

/** What other agents' settings add to a session, in weft's terms. */
export type OtherSetup = {
  rules: ImportedRule[];
  /** Absolute paths of folders that the model may work in too. */
  folders: string[];
  /** Variables for commands and hooks. */
  env: Record<string, string>;
  /** Credentials in those files, which are kept from the model whether or not the files are in force. */
  keys: string[];
  /** The weakest first. */
  servers: ImportedServer[];
  /** The servers of a project's `.mcp.json` that the user has turned off, each with where that is said. */
  serversOff: Map<string, string>;
  ignoreFiles: IgnoreFile[];
  plugins: ImportedPlugin[];
  /** With those of weft's own settings, which have the same form. */
  hooks: CommandHook[];
  /** Why the hooks of plugins and agents are off, if they are. */
  hooksOff?: string;
};

export function listUsed({ parts, places }: Reading, path: string, reason: string): void {
  parts.push({ layer: "workspace", source: displayPath(path, places), text: "", status: "included", reason });
}

/** Lists something that is left out with no harm done. `place` is a path, perhaps with a line. */
export function listUnused({ parts, places }: Reading, place: string, reason: string): void {
  parts.push({ ...skippedPart("workspace", displayPath(place, places), reason), harmless: true });
}

/** Lists something that is left out although the user relies on it, and warns of it at the start. */
export function warnOfUnused({ parts, warnings, places }: Reading, place: string, reason: string): void {
  const source = displayPath(place, places);
  parts.push(skippedPart("workspace", source, reason));
  warnings.push(`${source}: ${reason}`);
}

/** `message` is a reader's error about the file at `path`, which starts with that path and perhaps a line. */
export function warnOfFault(reading: Reading, path: string, message: string): void {
  const [, line = "", reason = message] = /^(:\d+)?: (.*)$/s.exec(message.slice(path.length)) ?? [];
  warnOfUnused(reading, path + line, reason);
}

/** Reads a JSON file of another agent's. A broken one is named with its line, and gives nothing. */
export async function readTheirJson(reading: Reading, path: string): Promise<JsonFile | undefined> {
  try {
    const file = await readJsonFile(path);
    return file && !isRecord(file.value)
      ? void warnOfUnused(reading, path, "it must be one JSON object, in braces")
      : file;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return void warnOfFault(reading, path, error.message);
  }
}
