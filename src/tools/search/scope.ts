import type { ToolHost } from "../host.ts";

/** Where one search looks, and what it has had to leave out. */
export type Scope = {
  host: ToolHost;
  signal: AbortSignal;
  folder: string;
  /** Set when only this file of the folder is searched. */
  file: string | undefined;
  glob: string | undefined;
  /** Notes for the model, which are appended to the result. */
  remarks: Set<string>;
  /** By path, the encoding guessed for each file with a matching line that is not UTF-8. */
  guesses: Map<string, string | undefined>;
};
