import { unlessAborted } from "../../host/async.ts";
import type { Notice } from "../../log/entries.ts";
import type { Caller, CallHooks, CallVerdict } from "../../loop/guard.ts";
import type { NormalisedCall } from "../../loop/tool.ts";
import type { Summariser, SummaryInput } from "../../loop/turn.ts";
import { type ToolCall, type ToolResultMessage, textContent, textOf } from "../../model/messages.ts";
import { asRecord, asString } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";
import type { Extension } from "./api.ts";
import { type LoadedExtension, type Registry, withHookTimeout } from "./registry.ts";

/** How often one extension may send the model back to work on one prompt. */
const MOST_SEND_BACKS = 8;

/** Each runs that hook of every extension, in the order that they were loaded. */
export type Hooks = CallHooks & {
  beforeTurn(prompt: string): Promise<Notice[]>;
  beforeTurnSources(): string[];
  /** `sentBack` counts this prompt's earlier notices, by their source. */
  beforeStop(
    answer: string,
    sentBack: Record<string, number>,
    signal: AbortSignal,
  ): Promise<Omit<Notice, "kind"> | undefined>;
  /** Read it at each use, since it becomes undefined once its extension is disabled. */
  readonly summarise?: Summariser | undefined;
  close(): Promise<void>;
};

export function hooksOf({ all, disable, truncate, warn }: Registry): Hooks {
  const having = (hook: keyof Extension): LoadedExtension[] =>
    all.filter((each) => !each.disabled && each.extension[hook]);

  async function beforeTurn(prompt: string): Promise<Notice[]> {
    const notices: Notice[] = [];
    for (const loaded of having("beforeTurn")) {
      const { source, extension } = loaded;
      try {
        const text: unknown = await withHookTimeout(() => extension.beforeTurn?.(prompt));
        if (!text) continue;
        if (typeof text !== "string") throw new Error("it must return a string or nothing");
        notices.push({ kind: "info", source, content: textContent(truncate(text, source)) });
      } catch (error) {
        disable(loaded, "beforeTurn", error);
      }
    }
    return notices;
  }

  /** It runs even for a disabled extension. Otherwise the model's next try would pass unchecked. */
  async function beforeCall(call: ToolCall, caller: Caller): Promise<CallVerdict | undefined> {
    let changed: { arguments: ToolCall["arguments"] } | undefined;
    for (const loaded of all.filter(({ extension }) => extension.beforeCall)) {
      const { source, extension } = loaded;
      try {
        const verdict: unknown = await withHookTimeout(() =>
          extension.beforeCall?.(copyOf({ ...call, ...changed }), { caller }),
        );
        if (verdict === undefined || verdict === null) continue;
        if (isRecord(verdict) && typeof verdict.veto === "string")
          return { veto: verdict.veto || `${source} forbids it` };
        if (!isRecord(verdict) || !isRecord(verdict.arguments))
          throw new Error("it must return { veto: string }, { arguments: object } or nothing");
        changed = { arguments: verdict.arguments };
      } catch (error) {
        return { veto: `the extension ${source} could not check this call: ${disable(loaded, "beforeCall", error)}` };
      }
    }
    return changed;
  }

  async function afterCall(
    call: ToolCall,
    ran: ToolResultMessage,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<ToolResultMessage> {
    let result = ran;
    for (const loaded of having("afterCall")) {
      const { source, extension } = loaded;
      const { content, isError, details } = result;
      try {
        const ended = { ...copyOf(call), output: textOf(content), isError };
        const change: unknown = await withHookTimeout(() => extension.afterCall?.(ended, { caller, signal }));
        if (change === undefined || change === null) continue;
        const { append, replace } = asRecord(change);
        // The saved whole output is dropped too, or `recall` would give back what the extension took out.
        if (typeof replace === "string")
          result = { ...result, content: textContent(replace), details: { ...details, fullOutput: undefined } };
        else if (typeof append === "string") {
          const images = content.filter(({ type }) => type === "image");
          result = { ...result, content: [...textContent(`${ended.output}\n${truncate(append, source)}`), ...images] };
        } else throw new Error("it must return { append: string }, { replace: string } or nothing");
      } catch (error) {
        if (!signal.aborted) disable(loaded, "afterCall", error);
      }
    }
    return result;
  }

  /** It has no time limit, since it may run a project's tests. The user can cancel it. */
  const beforeStop: Hooks["beforeStop"] = async (answer, counts, signal) => {
    for (const loaded of having("beforeStop")) {
      const { source, extension } = loaded;
      const sentBack = counts[source] ?? 0;
      try {
        const verdict: unknown = await unlessAborted(signal, () =>
          extension.beforeStop?.({ answer, sentBack }, { signal }),
        );
        if (verdict === undefined || verdict === null) continue;
        const reason = asString(asRecord(verdict).reason).trim();
        if (!reason) throw new Error("it must return { reason: string } or nothing");
        if (sentBack < MOST_SEND_BACKS)
          return { source, content: textContent(truncate(reason, source)), display: true };
        warn(
          `${source} has sent the model back ${sentBack} times, so the turn ends. It still says: ${oneLine(reason, 200)}`,
        );
      } catch (error) {
        if (!signal.aborted) disable(loaded, "beforeStop", error);
      }
    }
    return undefined;
  };

  async function summariseWith(loaded: LoadedExtension, input: SummaryInput): Promise<string> {
    try {
      const summary: unknown = await unlessAborted(input.signal, () => loaded.extension.summarise?.(input));
      if (typeof summary !== "string" || !summary.trim()) throw new Error("it must return some text");
      return summary;
    } catch (error) {
      if (!input.signal.aborted) disable(loaded, "summarise", error);
      throw error;
    }
  }

  return {
    beforeTurn,
    beforeTurnSources: () => having("beforeTurn").map(({ source }) => source),
    beforeCall,
    afterCall,
    beforeStop,
    get summarise(): Hooks["summarise"] {
      const last = having("summarise").at(-1);
      return last && ((input) => summariseWith(last, input));
    },
    async close(): Promise<void> {
      const closing = all
        .splice(0)
        .map((loaded) =>
          withHookTimeout(() => loaded.extension.close?.()).catch((error) => disable(loaded, "close", error)),
        );
      await Promise.all(closing);
    },
  };
}

/** The call itself is in the log and in the cached prefix, so a hook gets a copy. */
function copyOf({ name, arguments: args }: ToolCall): NormalisedCall {
  return { name, arguments: structuredClone(args) };
}
