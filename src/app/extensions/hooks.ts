import * as z from "zod/mini";
import { REJECTION } from "../../context/wording.ts";
import { unlessAborted } from "../../host/async.ts";
import type { Notice } from "../../log/entries.ts";
import type { Caller, CallHooks, CallVerdict } from "../../loop/guard.ts";
import type { NormalisedCall } from "../../loop/tool.ts";
import type { Summariser, SummaryInput, Turn } from "../../loop/turn.ts";
import { imagesOf, type ToolCall, type ToolResultMessage, textContent, textOf } from "../../model/messages.ts";
import { asRecord, asString } from "../../parse/fields.ts";
import { isRecord, parse } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";
import type { Extension } from "./api.ts";
import { type LoadedExtension, type Registry, withHookTimeout } from "./registry.ts";

/** How often one extension or hook may send the model back to work on one prompt. */
const MOST_SEND_BACKS = 8;

const resultChange = z.lazy(() => z.partial(z.strictObject({ append: z.string(), replace: z.string() })));

/** Each runs that hook of every extension, in the order that they were loaded. */
export type Hooks = CallHooks & {
  beforeTurn(prompt: string): Promise<Notice[]>;
  sourcesWith(hook: keyof Extension): string[];
  /** `sentBack` counts this prompt's earlier notices, by their source. */
  beforeStop(answer: string, sentBack: Record<string, number>, signal: AbortSignal): ReturnType<Turn["beforeStop"]>;
  /** Read it at each use, since it becomes undefined once its extension is disabled. */
  readonly summarise?: Summariser | undefined;
  close(): Promise<void>;
};

export function hooksOf({ all, disable, truncate }: Registry): Hooks {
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
    for (const loaded of all.filter(({ extension }) => extension.afterCall)) {
      const { source, extension } = loaded;
      const { content, isError, details } = result;
      const output = textOf(content);
      try {
        const change = await withHookTimeout(
          () => extension.afterCall?.({ ...copyOf(call), output, isError }, { caller, signal }),
          signal,
        );
        const parsed = parse(resultChange, change ?? {});
        if ("problems" in parsed) throw new Error("it must return { append: string }, { replace: string } or nothing");
        const { replace = output, append } = parsed.value;
        const text = append ? `${replace}\n${truncate(append, source)}` : replace;
        // The whole of a long output stays open to `recall` only while the text still points to it.
        const fullOutput = replace === output || replace.includes(call.id) ? details?.fullOutput : undefined;
        if (text !== output)
          result = {
            ...result,
            content: [...textContent(text), ...imagesOf(content)],
            details: { ...details, fullOutput },
          };
      } catch (error) {
        // The hook may be there to take secrets out, so what it did not check is not sent.
        const why = signal.aborted ? "it was cancelled" : disable(loaded, "afterCall", error);
        return {
          ...result,
          content: textContent(REJECTION.resultWithheld(source, why)),
          details: { ...details, fullOutput: undefined },
        };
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
        return sendBack(source, truncate(reason, source), counts);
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
    sourcesWith: (hook) => having(hook).map(({ source }) => source),
    runs: (hook) => all.some(({ extension }) => extension[hook]),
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

/** The notice that sends the model back to work, or the failure once this source has done so too often. */
export function sendBack(
  source: string,
  reason: string,
  counts: Record<string, number>,
): Awaited<ReturnType<Turn["beforeStop"]>> {
  const sentBack = counts[source] ?? 0;
  if (sentBack < MOST_SEND_BACKS) return { source, content: textContent(reason), display: true };
  return {
    reason: "error",
    message: `${source} sent the model back ${sentBack} times, and still says: ${oneLine(reason, 200)}`,
  };
}

/** The call itself is in the log and in the cached prefix, so a hook gets a copy. */
function copyOf({ name, arguments: args }: ToolCall): NormalisedCall {
  return { name, arguments: structuredClone(args) };
}
