import { HOOK, PLACEHOLDER } from "../../context/wording.ts";
import type { CommandHook, HookEvent } from "../../foreign/settings/command-hook.ts";
import { within } from "../../host/async.ts";
import type { Places } from "../../host/places.ts";
import type { Notice } from "../../log/entries.ts";
import type { Stop } from "../../log/facts.ts";
import { textContent } from "../../model/messages.ts";
import { warningEvent } from "../../model/provider.ts";
import type { Fields } from "../../parse/fields.ts";
import { printable } from "../../text/printable.ts";
import { grouped, head, oneLine } from "../../text/strings.ts";
import type { EventBus } from "../session/events.ts";
import type { HookReply } from "./reply.ts";

export type DispatchInputs = {
  hooks(): readonly CommandHook[];
  /** Its `env` is read at each run. */
  places: Places;
  /** The fields that every event has. */
  common(): Fields;
  /** Takes the variables that SessionStart hooks export. */
  exported: Record<string, string>;
  redact(text: string): string;
  events: EventBus;
};

/** Runs command hooks, and does what any event's hook may ask for: tell the user, tell the model, halt the turn. */
export type Dispatcher = {
  /** The hooks of an event whose matcher takes one of `names`. With no names, matchers do not count. */
  matching(event: HookEvent, ...names: string[]): CommandHook[];
  /** Runs them side by side. The replies are those of the hooks that are waited for. */
  run(hooks: readonly CommandHook[], fields: Fields, signal: AbortSignal): Promise<HookReply[]>;
  /** Queues a text for the model's next request. */
  tell(source: string, text: string): void;
  /** Tells the model of an objection that can stop nothing. The user sees its start, to know why the model turns back. */
  object(hook: CommandHook, objection: string): void;
  takeNotices(): Notice[];
  /** Puts back notices that were taken and not sent. */
  keep(taken: readonly Notice[]): void;
  /** Set once a hook has said `continue: false`. Whoever ends the turn clears it. */
  halt: Extract<Stop, { reason: "error" }> | undefined;
  /** Gives the hooks in the background a moment, and stops them. */
  close(): Promise<void>;
};

const MOST_CHARACTERS = 10_000;
const SHOWN_CHARACTERS = 300;
const SLOW_MS = 2000;
const CLOSING_MS = 1500;

export function createDispatcher(inputs: DispatchInputs): Dispatcher {
  const { places, events, redact } = inputs;
  const notices: Notice[] = [];
  /** The user sees these when the model does, and so after the call that they are about. */
  const objections: string[] = [];
  const background = new Set<Promise<unknown>>();
  const closing = new AbortController();

  function matching(event: HookEvent, ...names: string[]): CommandHook[] {
    const takes = ({ matcher }: CommandHook): boolean =>
      !matcher || names.length === 0 || names.some((name) => matcher.test(name));
    return inputs.hooks().filter((hook) => hook.event === event && takes(hook));
  }

  function tell(source: string, text: string): void {
    notices.push({ kind: "info", source, content: textContent(text) });
  }

  function object({ name }: CommandHook, objection: string): void {
    tell(name, HOOK.feedback(name, objection));
    objections.push(printable(HOOK.feedback(name, oneLine(objection, SHOWN_CHARACTERS))));
  }

  async function runOne(hook: CommandHook, fields: Fields, signal: AbortSignal): Promise<HookReply> {
    const { runHook } = await import("./run.ts");
    const { name, event } = hook;
    const reply = await runHook(hook, { ...inputs.common(), hook_event_name: event, ...fields }, places, signal);
    const fitted = (text: string | undefined): string | undefined => {
      if (text === undefined || text.length <= MOST_CHARACTERS) return text && redact(text);
      events.warn(`What the ${name} says is cut at ${grouped(MOST_CHARACTERS)} characters.`);
      return `${head(redact(text), MOST_CHARACTERS)}\n${PLACEHOLDER.extensionCut}`;
    };
    Object.assign(inputs.exported, reply.exported);
    for (const text of reply.warnings) events.emit(warningEvent(printable(`The ${name}: ${fitted(text)}`)));
    const context = fitted(reply.context);
    if (context) tell(name, HOOK.context(event, context));
    if (reply.halt && !hook.background)
      dispatcher.halt ??= {
        reason: "error",
        message: printable(`The ${name} stopped the turn: ${fitted(reply.halt)}`),
      };
    return { ...reply, objection: fitted(reply.objection) };
  }

  function detach(hook: CommandHook, fields: Fields): void {
    const running = runOne(hook, fields, closing.signal).then(({ objection }) => {
      if (objection && hook.event !== "Notification") object(hook, objection);
      background.delete(running);
    });
    background.add(running);
  }

  async function waitFor(hook: CommandHook, fields: Fields, signal: AbortSignal): Promise<HookReply> {
    const slow = setTimeout(
      () => events.emit({ type: "notice", level: "info", text: `Running the ${hook.name}` }),
      SLOW_MS,
    );
    return runOne(hook, fields, signal).finally(() => clearTimeout(slow));
  }

  const dispatcher: Dispatcher = {
    matching,
    tell,
    object,
    halt: undefined,
    keep: (taken) => void notices.unshift(...taken),
    takeNotices(): Notice[] {
      for (const text of objections.splice(0)) events.emit({ type: "notice", level: "info", text });
      return notices.splice(0);
    },
    run(hooks, fields, signal): Promise<HookReply[]> {
      // The same command in two files runs once.
      const distinct = [...new Map(hooks.map((hook) => [JSON.stringify([hook.command, hook.env]), hook])).values()];
      const isDetached = (hook: CommandHook): boolean => hook.background || hook.event === "Notification";
      for (const hook of distinct.filter(isDetached)) detach(hook, fields);
      return Promise.all(distinct.filter((hook) => !isDetached(hook)).map((hook) => waitFor(hook, fields, signal)));
    },
    async close(): Promise<void> {
      await within(CLOSING_MS, Promise.all(background));
      closing.abort();
      await Promise.all(background);
    },
  };
  return dispatcher;
}
