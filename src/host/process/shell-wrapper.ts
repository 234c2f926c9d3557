/** How to start one shell command. */
export type Launch = {
  program: string;
  args: string[];
  env: Record<string, string | undefined>;
  /** The guard has let it out of the sandbox, though it did not ask. */
  unsandboxed?: boolean;
  /** Sends SIGTERM to a command that a signal to the group of `leader` would kill outright. False if it found none. */
  terminate?(leader: number): boolean;
  /** Called if the command goes on in the background, though it was not started there. */
  toBackground?(): void;
  /** Called once the command has ended. It may return a note for the model on what the sandbox blocked. */
  finish?(exitCode: number | null, output: string): string | undefined;
};

/** Puts a launch in the sandbox, or returns it unchanged. The bash tool passes every command through one. */
export type ShellWrapper = (
  launch: Launch,
  options: { command: string; unsandboxed: boolean; background: boolean; signal: AbortSignal },
) => Promise<Launch>;
