import type {
  FsReadRestrictionConfig,
  FsWriteRestrictionConfig,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-schemas.js";
import type { Launch } from "../process/shell-wrapper.ts";

// sandbox-runtime's manager is a singleton: it reads process.cwd(), takes over SIGINT, and gives each command its own
// network. So each session's sandbox is built from the package's internal modules, which is why its version is pinned.

/** A command sees the folder `from` at the path `to`. */
export type Bind = { from: string; to: string; writable: boolean };

/** What one command may touch, in the terms that become bubblewrap's mounts or a Seatbelt profile. */
export type SandboxProfile = {
  writable: string[];
  /** Read-only even inside a writable folder. They need not exist. */
  guarded: string[];
  unreadable: string[];
  /** More paths that must not be hidden with the machine's `/tmp`. */
  visible: string[];
  allowedHosts: readonly string[];
  /** Linux only. They are made in this order, and the lists above apply on top of them. */
  binds: Bind[];
  /** macOS only: where the command may be about to make a repository, and whether it may ask trustd. */
  newRepositories: string[];
  allowTrustd: boolean;
};

/** A folder that shows `lowers`, the first on top, and keeps all changes in `upper`. With no `upper`, they do not last. */
export type OverlayLayers = { lowers: string[]; upper?: string };

export type Overlay = { view: string; changes: string; remove(): Promise<void> };

export type Platform = {
  confine(launch: Launch, profile: SandboxProfile): Promise<Launch>;
  /** One overlay for all commands that ask for these layers. Undefined where the system cannot make it. */
  sharedOverlay(layers: OverlayLayers): Promise<Overlay | undefined>;
  /** The same for a single command, whose caller removes it. */
  throwawayOverlay(lower: string): Promise<Overlay | undefined>;
  /** The folders that commands can always write: `$TMPDIR`, and the one that they see as `/tmp`. */
  temp: string;
  tmp?: string;
  /** Whether servers inside should be reachable from the machine. */
  publish(on: boolean): void;
  close(): Promise<void>;
};

/** The message says why, and `remedy` what the user can do. */
export class SandboxUnavailable extends Error {
  readonly remedy: string;
  constructor(cause: string, remedy: string) {
    super(cause);
    this.remedy = remedy;
  }
}

/**
 * A command's words as variables, and the shell line that takes them back as its arguments. So a compiled line can be
 * reused and needs no nested quoting, and `pgrep -f` does not find the command's text in the sandbox's own processes.
 */
export function passWords({ program, args }: Launch): { variables: Record<string, string>; takeWords: string } {
  const variables = Object.fromEntries([program, ...args].map((word, index) => [`WEFT_WORD_${index}`, word]));
  const names = Object.keys(variables);
  return { variables, takeWords: `set -- ${names.map((name) => `"$${name}"`).join(" ")}; unset ${names.join(" ")}` };
}

export function fileRules({
  writable,
  guarded,
  unreadable,
}: Pick<SandboxProfile, "writable" | "guarded" | "unreadable">): {
  readConfig: FsReadRestrictionConfig;
  writeConfig: FsWriteRestrictionConfig;
} {
  return {
    readConfig: { denyOnly: [], literalDenyOnly: unreadable },
    writeConfig: {
      allowOnly: ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/dtracehelper"],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      literalDenyWithinAllow: guarded,
    },
  };
}
