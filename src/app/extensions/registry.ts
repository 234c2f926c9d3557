import { skippedPart } from "../../context/prompt.ts";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { PLACEHOLDER } from "../../context/wording.ts";
import { unlessAborted, withTimeout } from "../../host/async.ts";
import type { PromptPart } from "../../log/facts.ts";
import type { Tool, ToolOutput } from "../../loop/tool.ts";
import { isRecord } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { grouped, messageOf, oneLine } from "../../text/strings.ts";
import type { Extension, ExtensionCommand } from "./api.ts";
import { toTool } from "./tool.ts";

const HOOK_SECONDS = 30;
const CANCELLED_MS = 500;
const MAX_TEXT_TOKENS = 10_000;

/** One that has failed is `disabled`: nothing of it runs until a reload, except its checks of calls and results. */
export type LoadedExtension = { source: string; extension: Extension; disabled: boolean };

/** A session's extensions, in the order that they were loaded, and what they offer. */
export type Registry = {
  all: LoadedExtension[];
  offered: { tools: Tool[]; commands: (ExtensionCommand & { source: string })[]; parts: PromptPart[] };
  load(source: string, read: () => Promise<Extension>): Promise<void>;
  /** Tells the user, and returns the error as one line. */
  disable(loaded: LoadedExtension, hook: string, error: unknown): string;
  /** Cuts text for the model at the limit, with a warning. */
  truncate(text: string, source: string): string;
};

export function createRegistry(reserved: readonly string[], onNotice: (text: string) => void): Registry {
  const all: LoadedExtension[] = [];
  const offered: Registry["offered"] = { tools: [], commands: [], parts: [] };
  const { tools, commands, parts } = offered;

  function report(source: string, what: string, error: unknown): string {
    const reason = oneLine(printable(messageOf(error)), 400);
    const { beforeCall, afterCall } = all.find((loaded) => loaded.source === source)?.extension ?? {};
    const guard = beforeCall || afterCall ? ". It still checks each call, and what it fails on is held back" : "";
    onNotice(`The extension ${source} is set aside, since it failed ${what}: ${reason}${guard}`);
    return reason;
  }

  function disable(loaded: LoadedExtension, hook: string, error: unknown): string {
    loaded.disabled = true;
    return report(loaded.source, `in ${hook}`, error);
  }

  function truncate(text: string, source: string): string {
    if (estimateTokens(text) <= MAX_TEXT_TOKENS) return text;
    onNotice(`The text from the extension ${source} is cut at ${grouped(MAX_TEXT_TOKENS)} tokens`);
    return `${headWithin(text, MAX_TEXT_TOKENS)}\n${PLACEHOLDER.extensionCut}`;
  }

  function register(loaded: LoadedExtension): void {
    const { source, extension } = loaded;
    const own = (extension.tools ?? []).map((tool) => toTool(tool, source));
    const taken = new Set(["mcp", ...reserved, ...tools.map(({ name }) => name)]);
    for (const { name } of own) {
      if (taken.has(name) || name.startsWith("mcp__")) throw new Error(`the tool name ${name} is taken`);
      taken.add(name);
    }
    const clash = extension.commands?.find(({ name }) => commands.some((command) => command.name === name));
    if (clash) throw new Error(`the command /${clash.name} is taken`);

    function checkActive(): void {
      if (loaded.disabled) throw new Error(`The extension ${source} is set aside until /reload.`);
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
          const result: unknown = await unlessAborted(signal, () => command.run(args, { signal })).catch((error) => {
            throw new Error(`/${command.name} of ${source} failed: ${messageOf(error)}`);
          });
          if (isRecord(result) && typeof result.prompt === "string") return { prompt: result.prompt };
          return typeof result === "string" ? result : JSON.stringify(result ?? undefined);
        },
      });
    }
    if (extension.instructions) {
      const text = truncate(extension.instructions, source);
      const status = text === extension.instructions ? "included" : "clipped";
      parts.push({ layer: "instruction-files", source, text, status, reason: "an extension's instructions" });
    }
  }

  async function load(source: string, read: () => Promise<Extension>): Promise<void> {
    try {
      const loaded = { source, extension: await withHookTimeout(read), disabled: true };
      all.push(loaded);
      register(loaded);
      loaded.disabled = false;
    } catch (error) {
      parts.push(skippedPart("instruction-files", source, report(source, "to load", error)));
    }
  }

  return { all, offered, load, disable, truncate };
}

/** Once `cancel` fires, the work has only a moment more. */
export function withHookTimeout<T>(work: () => T | Promise<T>, cancel?: AbortSignal): Promise<T> {
  const running = withTimeout(HOOK_SECONDS * 1000, `it took over ${HOOK_SECONDS} s`, work);
  if (!cancel) return running;
  running.catch(() => {});
  return unlessAborted(cancel, () => running).catch(() => withTimeout(CANCELLED_MS, "it was cancelled", () => running));
}
