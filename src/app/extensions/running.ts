import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { unlessAborted } from "../../host/async.ts";
import type { Notice } from "../../log/entries.ts";
import type { PromptPart } from "../../log/facts.ts";
import type { Tool, ToolOutput } from "../../loop/tool.ts";
import { type ToolCall, textContent } from "../../model/messages.ts";
import { isRecord } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { grouped, messageOf, oneLine } from "../../text/strings.ts";
import type { CallVerdict, Extension, SummaryInput } from "./api.ts";
import type { ExtensionOptions, Extensions } from "./load.ts";
import { importExtension, packageFile } from "./module.ts";
import { toTool } from "./tool.ts";

const HOOK_SECONDS = 30;
const MAX_TEXT_TOKENS = 10_000;

type Running = { source: string; extension: Extension; setAside: boolean };

/** Loads the files and packages in order. Their hooks run in that order too. */
export async function startExtensions(
  files: readonly string[],
  { places, trusted, packages, reserved = [], onNotice }: ExtensionOptions,
): Promise<Omit<Extensions, "untrusted">> {
  const all: Running[] = [];
  const tools: Tool[] = [];
  const commands: Extensions["commands"] = [];
  const parts: PromptPart[] = [];
  const active = (): Running[] => all.filter((running) => !running.setAside);

  function report(source: string, what: string, error: unknown): string {
    const reason = oneLine(printable(messageOf(error)), 400);
    const guards = all.some((running) => running.source === source && running.extension.beforeCall);
    const guard = guards ? ". Its beforeCall still checks each call, and refuses one that it fails on" : "";
    onNotice(`The extension ${source} is set aside, since it failed ${what}: ${reason}${guard}`);
    return reason;
  }

  function setAside(running: Running, hook: string, error: unknown): string {
    running.setAside = true;
    return report(running.source, `in ${hook}`, error);
  }

  function bounded(text: string, source: string): string {
    if (estimateTokens(text) <= MAX_TEXT_TOKENS) return text;
    onNotice(`The text from the extension ${source} is cut at ${grouped(MAX_TEXT_TOKENS)} tokens`);
    return `${headWithin(text, MAX_TEXT_TOKENS)}\n[The rest was cut]`;
  }

  function register(running: Running): void {
    const { source, extension } = running;
    const own = (extension.tools ?? []).map((tool) => toTool(tool, source));
    const taken = new Set(["mcp", ...reserved, ...tools.map(({ name }) => name)]);
    for (const { name } of own) {
      if (taken.has(name) || name.startsWith("mcp__")) throw new Error(`the tool name ${name} is taken`);
      taken.add(name);
    }
    const clash = extension.commands?.find(({ name }) => commands.some((command) => command.name === name));
    if (clash) throw new Error(`the command /${clash.name} is taken`);

    function checkActive(): void {
      if (running.setAside) throw new Error(`The extension ${source} is set aside until /reload.`);
    }
    for (const tool of own) {
      tools.push({
        ...tool,
        async run(args, context): Promise<ToolOutput> {
          checkActive();
          return tool.run(args, context);
        },
      });
    }
    for (const command of extension.commands ?? []) {
      commands.push({
        name: command.name,
        description: command.description,
        source,
        async run(args, { signal }): Promise<string | { prompt: string } | undefined> {
          checkActive();
          const result: unknown = await unlessAborted(signal, async () => command.run(args, { signal })).catch(
            (error) => {
              throw new Error(`/${command.name} of ${source} failed: ${messageOf(error)}`);
            },
          );
          if (isRecord(result) && typeof result.prompt === "string") return { prompt: result.prompt };
          return typeof result === "string" ? result : JSON.stringify(result ?? undefined);
        },
      });
    }
    if (extension.instructions) {
      const text = bounded(extension.instructions, source);
      const status = text === extension.instructions ? "included" : "clipped";
      parts.push({ layer: "instruction-files", source, text, status, reason: "an extension's instructions" });
    }
  }

  for (const source of new Set([...files, ...packages])) {
    try {
      const path = files.includes(source) ? source : packageFile(source, places, trusted);
      const running = { source, extension: await inTime(() => importExtension(path, places)), setAside: true };
      all.push(running);
      register(running);
      running.setAside = false;
    } catch (error) {
      const reason = report(source, "to load", error);
      parts.push({ layer: "instruction-files", source, text: "", status: "skipped", reason });
    }
  }

  async function beforeTurn(prompt: string): Promise<Notice[]> {
    const notices: Notice[] = [];
    for (const running of active()) {
      const { source, extension } = running;
      try {
        const text: unknown = await inTime(async () => extension.beforeTurn?.(prompt));
        if (!text) continue;
        if (typeof text !== "string") throw new Error("it must return a string or nothing");
        notices.push({ kind: "info", source, content: textContent(bounded(text, source)) });
      } catch (error) {
        setAside(running, "beforeTurn", error);
      }
    }
    return notices;
  }

  /** A guard outlasts the rest of its extension: if it went too, the model's next try would pass unchecked. */
  async function intercept(call: ToolCall): Promise<CallVerdict | undefined> {
    let changed: { arguments: ToolCall["arguments"] } | undefined;
    for (const running of all) {
      const { source, extension } = running;
      if (!extension.beforeCall) continue;
      try {
        // The call itself is in the log and in the cached prefix, so a hook gets a copy.
        const copy = { name: call.name, arguments: structuredClone((changed ?? call).arguments) };
        const verdict: unknown = await inTime(async () => extension.beforeCall?.(copy));
        if (verdict === undefined || verdict === null) continue;
        if (isRecord(verdict) && typeof verdict.veto === "string")
          return { veto: verdict.veto || `${source} forbids it` };
        if (!isRecord(verdict) || !isRecord(verdict.arguments)) {
          throw new Error("it must return { veto: string }, { arguments: object } or nothing");
        }
        changed = { arguments: verdict.arguments };
      } catch (error) {
        return { veto: `the extension ${source} could not check this call: ${setAside(running, "beforeCall", error)}` };
      }
    }
    return changed;
  }

  async function summariseWith(running: Running, input: SummaryInput): Promise<string> {
    try {
      const summary: unknown = await unlessAborted(input.signal, async () => running.extension.summarise?.(input));
      if (typeof summary !== "string" || !summary.trim()) throw new Error("it must return some text");
      return summary;
    } catch (error) {
      if (!input.signal.aborted) setAside(running, "summarise", error);
      throw error;
    }
  }

  return {
    tools,
    commands,
    parts,
    beforeTurn,
    intercept,
    get summarise(): Extensions["summarise"] {
      const running = active().findLast(({ extension }) => extension.summarise);
      return running && ((input) => summariseWith(running, input));
    },
    async close(): Promise<void> {
      const closing = all
        .splice(0)
        .map(({ source, extension }) =>
          inTime(async () => extension.close?.()).catch((error) => report(source, "to close", error)),
        );
      await Promise.all(closing);
    },
  };
}

async function inTime<T>(work: () => Promise<T>): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error(`it took over ${HOOK_SECONDS} s`)), HOOK_SECONDS * 1000);
  try {
    return await unlessAborted(limit.signal, work);
  } finally {
    clearTimeout(timer);
  }
}
