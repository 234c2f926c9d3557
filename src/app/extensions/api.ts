import type { Caller, CallVerdict } from "../../loop/guard.ts";
import type { SummaryInput } from "../../loop/turn.ts";
import type { CustomTool } from "./tool.ts";

// What an extension's author writes against. It is released: add optional members, or raise `apiVersion`.

type Awaitable<T> = T | Promise<T>;

export type ExtensionCommand = {
  /** Typed as `/name`. */
  name: string;
  description: string;
  /** A string is shown to the user. A `prompt` is sent to the model as the user's turn. */
  run(args: string, context: { signal: AbortSignal }): Awaitable<string | { prompt: string } | undefined>;
};

/** A call, with its arguments under the names that the tool's schema gives them. */
type ExtensionCall = { name: string; arguments: Record<string, unknown> };

export type Extension = {
  apiVersion: 1;
  tools?: CustomTool[];
  commands?: ExtensionCommand[];
  /** Part of every request. */
  instructions?: string;
  /** Text to add beside this prompt. */
  beforeTurn?(prompt: string): Awaitable<string | undefined>;
  /** Runs before permissions are checked, so they judge any arguments that it changes. */
  beforeCall?(call: ExtensionCall, context: { caller: Caller }): Awaitable<CallVerdict | undefined>;
  /** Runs after each call that ran. It may `append` text to the result, or `replace` the result. */
  afterCall?(
    call: ExtensionCall & { output: string; isError: boolean },
    context: { caller: Caller; signal: AbortSignal },
  ): Awaitable<{ append: string } | { replace: string } | undefined>;
  /** Runs at each final answer. A `reason` sends the model back to work. `sentBack` counts the earlier times. */
  beforeStop?(
    turn: { answer: string; sentBack: number },
    context: { signal: AbortSignal },
  ): Awaitable<{ reason: string } | undefined>;
  /** Writes the model's part of a checkpoint. */
  summarise?(input: SummaryInput): Awaitable<string>;
  /** Runs when the session ends, and once a reload has replaced it. */
  close?(): Awaitable<void>;
};

/** A file's default export is an `Extension`, or this, which runs once for each session. */
export type ExtensionFactory = (session: { workspace: string }) => Awaitable<Extension>;
