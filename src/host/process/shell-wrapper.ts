/** How to start one shell command. */
export type Launch = {
  program: string;
  args: string[];
  env: Record<string, string | undefined>;
  /** Called once the command has ended. It may return a note for the model on what the sandbox blocked. */
  finish?(exitCode: number | null, output: string): string | undefined;
};

/** Puts a launch in the sandbox, or returns it unchanged. The bash tool passes every command through one. */
export type ShellWrapper = (
  launch: Launch,
  options: { command: string; unsandboxed: boolean; background: boolean; signal: AbortSignal },
) => Promise<Launch>;
