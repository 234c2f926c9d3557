import type { CommandHook, HookEvent } from "../../foreign/settings/command-hook.ts";
import { weftTools } from "../../foreign/settings/tool-names.ts";
import type { Places } from "../../host/places.ts";
import type { Notice } from "../../log/entries.ts";
import type { RebuildTrigger, Stop } from "../../log/facts.ts";
import type { SessionLog } from "../../log/store.ts";
import type { Caller, HookVerdict } from "../../loop/guard.ts";
import type { Journal } from "../../loop/journal.ts";
import type { RecordChanges } from "../../loop/turn.ts";
import type { ToolCall, ToolResultMessage } from "../../model/messages.ts";
import { warningEvent } from "../../model/provider.ts";
import type { Fields } from "../../parse/fields.ts";
import { UsageError } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { type Hooks, sendBack } from "../extensions/hooks.ts";
import type { EventBus } from "../session/events.ts";
import type { Profile } from "../session/profile.ts";
import type { Resources } from "../session/resources.ts";
import { createDispatcher } from "./dispatch.ts";
import type { HookReply } from "./reply.ts";

/** How a session came to be open. `clear` is `/new`. */
export type SessionOrigin = "startup" | "resume" | "fork" | "clear";

export type HookInputs = {
  /** With the variables that commands get. */
  commandPlaces: Places;
  exported: Record<string, string>;
  log: SessionLog;
  journal: Journal;
  events: EventBus;
  origin: SessionOrigin;
  resources: Resources;
  profile(): Profile;
  filter: { redact(text: string): string };
  history: { record: RecordChanges };
};

/** Everything that runs at a seam of one runtime: the extensions' hooks first, and then the command hooks. */
export type SessionHooks = Pick<Hooks, "runs" | "beforeCall" | "afterCall" | "beforeStop"> & {
  /** A prompt that a hook refuses is a `UsageError`. */
  beforeTurn(prompt: string, signal: AbortSignal): Promise<Notice[]>;
  /** The names of whatever would run there. */
  sourcesWith(seam: "beforeTurn" | "beforeStop"): string[];
  /** Whether a message in mid-turn may be sent. If not, the user has been told why. */
  admitsSteering(words: string, signal: AbortSignal): Promise<boolean>;
  /** What hooks have had to say to the model since the last step, and the stop if one has halted the turn. */
  beforeStep(signal: AbortSignal): Promise<{ notices: Notice[]; halt: Stop | undefined }>;
  /** Why a checkpoint must not be made now, if it must not. */
  beforeCheckpoint(
    trigger: RebuildTrigger,
    focus: string | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined>;
  afterCheckpoint(trigger: RebuildTrigger, signal: AbortSignal): Promise<void>;
  /** weft waits for the user. */
  notify(type: "permission_prompt" | "elicitation_dialog", message: string): void;
  /** Starts or stops the wait after which the user is reminded that a turn has ended. */
  setIdle(idle: boolean): void;
  /** `next` is the origin of the session that takes this one's place. */
  close(next?: SessionOrigin): Promise<void>;
};

const IDLE_MS = 60_000;
/** Claude Code's names for the calls that `tool-uses.ts` makes of weft's. */
const USE_NAMES = ["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "Agent", "Task"];

/** `inputs` is read at each use, since a reload replaces the resources. */
export function sessionHooks(
  inputs: () => HookInputs,
  given: Pick<HookInputs, "commandPlaces" | "exported" | "events">,
): SessionHooks {
  const { commandPlaces: places, exported, events } = given;
  const extensions = (): Hooks => inputs().resources.extensions;
  const agent = (): Profile["agent"] => inputs().profile().agent;
  const dispatcher = createDispatcher({
    hooks: () => [...inputs().resources.others.hooks, ...(agent()?.hooks ?? [])],
    common: () => commonFields(inputs()),
    redact: (text) => inputs().filter.redact(text),
    places,
    exported,
    events,
  });
  const { matching } = dispatcher;
  const never = new AbortController().signal;
  let started = false;
  let prompted = false;
  let idle: NodeJS.Timeout | undefined;

  const starters = (): CommandHook[] => {
    if (started) return [];
    const own = agent();
    return own ? matching("SubagentStart", own.name) : matching("SessionStart", inputs().origin);
  };
  const promptHooks = (): CommandHook[] => (agent() ? [] : matching("UserPromptSubmit"));
  const stopHooks = (): CommandHook[] => {
    const own = agent();
    return own ? matching("SubagentStop", own.name) : matching("Stop");
  };

  /** For the events that no recorded work surrounds, since a hook may change the workspace. */
  function recorded(hooks: CommandHook[], fields: Fields, signal: AbortSignal): Promise<HookReply[]> {
    if (hooks.length === 0) return Promise.resolve([]);
    const work = { caller: "model", signal, intents: [], hook: true } as const;
    return inputs().history.record(work, () => dispatcher.run(hooks, fields, signal));
  }

  /** Where an objection can stop nothing, the user sees it. */
  function show(replies: HookReply[]): void {
    for (const { hook, objection } of replies)
      if (objection) events.emit(warningEvent(printable(`The ${hook.name}: ${objection}`)));
  }

  /** Hooks that come into force later, as after `/trust`, still get their start. */
  async function start(run: typeof recorded, signal: AbortSignal): Promise<void> {
    const hooks = starters();
    prompted = true;
    if (hooks.length === 0) return;
    show(await run(hooks, { source: inputs().origin, model: inputs().profile().model.model.id }, signal));
    started = !signal.aborted;
  }

  function refusal(replies: HookReply[], what: string): string | undefined {
    const [first] = replies.filter(({ objection, halt }) => objection ?? halt);
    if (!first) return undefined;
    dispatcher.halt = undefined;
    return printable(`The ${first.hook.name} refused ${what}: ${first.objection ?? first.halt}`);
  }

  /** As in Claude Code, the commands that the user types are not the hooks' business. */
  function callHooks(events: HookEvent[], { name }: ToolCall, caller: Caller): boolean {
    if (caller === "user" || events.every((event) => matching(event).length === 0)) return false;
    const names = USE_NAMES.filter((use) => weftTools(use)?.includes(name));
    const more = name === "bash" ? ["BashOutput", "KillShell"] : [];
    return events.some((event) => matching(event, name, ...names, ...more).length > 0);
  }
  const BEFORE: HookEvent[] = ["PreToolUse"];
  const AFTER: HookEvent[] = ["PostToolUse", "PostToolUseFailure"];

  function notify(type: string, message: string): void {
    void dispatcher.run(matching("Notification", type), { notification_type: type, title: "weft", message }, never);
  }

  return {
    runs: (seam, call, caller) =>
      extensions().runs(seam, call, caller) || callHooks(seam === "beforeCall" ? BEFORE : AFTER, call, caller),

    async beforeCall(call, caller, signal): Promise<HookVerdict | undefined> {
      if (dispatcher.halt && caller === "model") return { veto: dispatcher.halt.message };
      const first = await extensions().beforeCall(call, caller, signal);
      if ((first && "veto" in first) || !callHooks(BEFORE, call, caller)) return first;
      const { beforeUse } = await import("./around-calls.ts");
      const changed = { ...call, arguments: first?.arguments ?? call.arguments };
      return { ...first, ...(await beforeUse({ dispatcher, places, call: changed, signal })) };
    },

    async afterCall(call, ran, caller, signal): Promise<ToolResultMessage> {
      const result = await extensions().afterCall(call, ran, caller, signal);
      if (signal.aborted || !callHooks(AFTER, call, caller)) return result;
      return (await import("./around-calls.ts")).afterUse({ dispatcher, places, call, signal }, result);
    },

    async beforeTurn(prompt, signal): Promise<Notice[]> {
      dispatcher.halt = undefined;
      await start(dispatcher.run, signal);
      const earlier = dispatcher.takeNotices();
      const refused = refusal(await dispatcher.run(promptHooks(), { prompt }, signal), "the prompt");
      const own = dispatcher.takeNotices();
      if (!refused && !signal.aborted) return [...earlier, ...own, ...(await extensions().beforeTurn(prompt))];
      dispatcher.keep(earlier);
      if (refused) throw new UsageError(refused);
      // A prompt whose check was cut short must not enter the log, from where the next turn would send it.
      if (promptHooks().length > 0) throw new UsageError("The prompt was not sent, since its hooks were stopped");
      return [];
    },

    sourcesWith(seam): string[] {
      const own = seam === "beforeTurn" ? [...starters(), ...promptHooks()] : stopHooks();
      return [
        ...extensions()
          .sourcesWith(seam)
          .map((source) => `${seam} of ${source}`),
        ...own.map(({ name }) => `the ${name}`),
      ];
    },

    async admitsSteering(words, signal): Promise<boolean> {
      const hooks = words ? promptHooks() : [];
      const refused = refusal(await recorded(hooks, { prompt: words }, signal), "your message");
      const why =
        refused ??
        (signal.aborted && hooks.length > 0 ? "Your message was not sent, since its hooks were stopped." : "");
      if (why) events.emit(warningEvent(why));
      return !why;
    },

    async beforeStep(signal): ReturnType<SessionHooks["beforeStep"]> {
      if (!prompted) await start(recorded, signal);
      const { halt } = dispatcher;
      dispatcher.halt = undefined;
      return { notices: dispatcher.takeNotices(), halt };
    },

    async beforeStop(answer, counts, signal): ReturnType<Hooks["beforeStop"]> {
      const verdict = await extensions().beforeStop(answer, counts, signal);
      const hooks = stopHooks();
      if (verdict || hooks.length === 0) return verdict;
      const fields = {
        stop_hook_active: hooks.some(({ name }) => name in counts),
        last_assistant_message: answer,
        agent_transcript_path: agent() && inputs().log.file,
      };
      const [first, ...others] = (await dispatcher.run(hooks, fields, signal)).filter(({ objection }) => objection);
      const { halt } = dispatcher;
      dispatcher.halt = undefined;
      if (halt) events.emit(warningEvent(halt.message));
      if (halt || !first?.objection) return undefined;
      for (const { hook, objection = "" } of others) dispatcher.tell(hook.name, objection);
      return sendBack(first.hook.name, first.objection, counts);
    },

    async beforeCheckpoint(cause, focus, signal): Promise<string | undefined> {
      const trigger = cause === "manual" ? "manual" : "auto";
      const fields = { trigger, custom_instructions: focus ?? "" };
      return refusal(await recorded(matching("PreCompact", trigger), fields, signal), "the compaction");
    },

    async afterCheckpoint(cause, signal): Promise<void> {
      const trigger = cause === "manual" ? "manual" : "auto";
      const { checkpoint } = inputs().journal.view;
      show(await recorded(matching("PostCompact", trigger), { trigger, compact_summary: checkpoint?.summary }, signal));
      if (!agent()) show(await recorded(matching("SessionStart", "compact"), { source: "compact" }, signal));
    },

    notify,

    setIdle(isIdle): void {
      clearTimeout(idle);
      if (isIdle && prompted && matching("Notification", "idle_prompt").length > 0)
        idle = setTimeout(notify, IDLE_MS, "idle_prompt", "weft is waiting for your input").unref();
    },

    async close(next): Promise<void> {
      clearTimeout(idle);
      const quit = inputs().profile().attended ? "prompt_input_exit" : "other";
      const reason = next === undefined ? quit : next === "clear" ? "clear" : "resume";
      try {
        if (prompted && !agent()) show(await recorded(matching("SessionEnd", reason), { reason }, never));
      } finally {
        await dispatcher.close();
      }
    },
  };
}

/** A subagent's hooks get the ids of the session that it works for, beside its own. */
function commonFields({ log, commandPlaces, profile }: HookInputs): Fields {
  const { permissions, agent } = profile();
  const { id, ancestors = [], parentSession } = log.header;
  const mode = { always: "default", risky: "acceptEdits", never: "bypassPermissions" }[permissions.approval];
  return {
    session_id: agent ? (ancestors.at(-1) ?? id) : id,
    transcript_path: (agent ? parentSession : log.file) ?? "",
    cwd: commandPlaces.workspace,
    permission_mode: permissions.planning ? "plan" : mode,
    ...(agent && { agent_id: id, agent_type: agent.name }),
  };
}
