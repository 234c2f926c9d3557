/** Claude Code's names for the moments at which weft runs a hook. */
export const HOOK_EVENTS = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "UserPromptSubmit",
  "Stop",
  "SubagentStart",
  "SubagentStop",
  "SessionStart",
  "SessionEnd",
  "PreCompact",
  "PostCompact",
  "Notification",
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

/** A shell command that runs at an event, gets it as JSON on stdin, and answers by its exit status and output. */
export type CommandHook = {
  event: HookEvent;
  /** Tested against a tool's name, or whatever else tells such events apart. Without one it always runs. */
  matcher?: RegExp;
  /** Permission rules in weft's syntax. If there are any, it runs only for a call that one of them covers. */
  only?: string[];
  command: string;
  seconds?: number;
  /** Nothing waits for it, so it cannot block. */
  background: boolean;
  /** Where it runs, relative to the workspace. */
  folder: string;
  env: Record<string, string>;
  /** How the user and `weft context` know it: its event, command and file. */
  name: string;
};
