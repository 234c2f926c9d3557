import type { View } from "../../context/view.ts";
import { createQueue } from "../../host/async.ts";
import { diskFiles } from "../../host/files.ts";
import type { Draft } from "../../log/entries.ts";
import type { Rebuild } from "../../log/facts.ts";
import type { SessionLog } from "../../log/store.ts";
import type { SessionEvent } from "../../loop/events.ts";
import { closeInterruptedCalls } from "../../loop/invoke.ts";
import { setThinking } from "../../loop/journal.ts";
import { planOnDemand, rebuild } from "../../loop/rebuild/rebuild.ts";
import { modelName } from "../../model/model.ts";
import type { Provider } from "../../model/provider.ts";
import { UsageError } from "../../parse/parse.ts";
import { MissingCredentials } from "../../providers/endpoint.ts";
import type { Explanation } from "../../report/explain.ts";
import { messageOf } from "../../text/strings.ts";
import { askTool } from "../../tools/ask.ts";
import { PROGRAM, toTool } from "../extensions/tool.ts";
import type { SessionOrigin } from "../hooks/session-hooks.ts";
import { announceMode, setPlanning } from "../plan/mode.ts";
import { answer, type Result } from "../prompt/answer.ts";
import { explainNext } from "../prompt/explain-next.ts";
import { checkSendable, type Input, isEmpty } from "../prompt/input.ts";
import type { SendOptions } from "../prompt/prepare.ts";
import { syncPrompt } from "../prompt/sync.ts";
import type { HostOptions } from "../settings/options.ts";
import { delegateTool } from "../subagents/tool.ts";
import { rebuildEnvOf } from "./loop-env.ts";
import { closeModel, type ModelChoice, type ModelSelector, selectModel, selectorFor } from "./model-choice.ts";
import { mainProfile } from "./profile.ts";
import { wasReadOnly } from "./read-only.ts";
import { closeResources } from "./resources.ts";
import { openRuntime, type Runtime, type RuntimeParts } from "./runtime.ts";

export type SessionParts = Pick<
  RuntimeParts,
  "places" | "store" | "log" | "journal" | "events" | "resources" | "project" | "origin"
> & {
  options: HostOptions;
  choice: ModelChoice;
  /** Opens another session of the same host on a log. */
  open(log: SessionLog, options: HostOptions, origin: SessionOrigin): Promise<LiveSession>;
  onClose(): void;
};

/**
 * One conversation, as the front ends and the commands see it. Its state is in the log, and its `runtime` does the
 * work. This class adds the order of that work, its cancellation, and the choices that the user makes on the way.
 */
export class LiveSession {
  readonly runtime: Runtime;
  /** As it was opened with, and with what `configure` and `useModel` have changed since. */
  #options: HostOptions;
  #choice: ModelChoice;
  readonly #parts: Pick<SessionParts, "open" | "onClose">;
  readonly #otherModels = new Map<string, Promise<ModelChoice>>();
  readonly #steering: Input[] = [];
  readonly #enqueue = createQueue();
  #pending = 0;
  /** The running turn began read-only, in an earlier run. */
  #finishesReadOnly = false;
  #controller = new AbortController();
  /** How the session that replaces this one was opened. The hooks that run on closing are told. */
  #successor: SessionOrigin | undefined;
  #closing: Promise<void> | undefined;

  constructor({ options, choice, open, onClose, ...parts }: SessionParts) {
    this.#options = options;
    this.#choice = choice;
    this.#parts = { open, onClose };
    this.runtime = openRuntime(
      {
        ...parts,
        files: options.files ?? diskFiles,
        customTools: (options.tools ?? []).map((tool) => toTool(tool, PROGRAM)),
        profile: () => {
          const options = this.#finishesReadOnly ? { ...this.#options, readOnly: true } : this.#options;
          return mainProfile(options, this.runtime.resources, this.#choice, this.view.tally.planning);
        },
        approve: () => this.#options.approve,
        ask: () => this.#options.ask,
        keepsHistory: options.history !== false && parts.log.file !== undefined,
        exported: {},
        questions: createQueue(),
        summariser: () => this.#summariser(),
        otherModel: (name) => this.#otherModel(name),
      },
      (runtime) => [delegateTool(runtime), askTool((text) => this.steer(text))],
    );
  }

  get id(): string {
    return this.log.header.id;
  }

  get log(): SessionLog {
    return this.runtime.log;
  }

  get view(): View {
    return this.runtime.journal.view;
  }

  get options(): Readonly<HostOptions> {
    return this.#options;
  }

  /** Whether a prompt or a command is running or waiting to. */
  get busy(): boolean {
    return this.#pending > 0;
  }

  /** Fires at the next `abort`. It is for work that need not wait for a running turn. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Runs `work` once all that was started before it has ended. Whatever appends to the conversation goes through here. */
  exclusive<T>(work: (signal: AbortSignal) => Promise<T>, extra?: AbortSignal): Promise<T> {
    if (this.#closing) return Promise.reject(new UsageError("The session is closed. Open it again to go on"));
    const signal = extra ? AbortSignal.any([this.#controller.signal, extra]) : this.#controller.signal;
    this.#pending++;
    this.runtime.hooks.setIdle(false);
    return this.#enqueue(() => work(signal)).finally(() => {
      this.#pending--;
      this.runtime.hooks.setIdle(!this.busy && !this.#closing && this.#options.attended === true);
    });
  }

  /**
   * Runs one prompt. It rejects only for a mistake of the caller's; how the turn ended is in the result. `onEvent` gets
   * this prompt's events, and none of an earlier prompt that it waits for.
   */
  send(input: Input, options: SendOptions = {}, onEvent?: (event: SessionEvent) => void): Promise<Result> {
    return this.exclusive((signal) => {
      const unsubscribe = onEvent && this.runtime.events.subscribe(onEvent);
      this.#finishesReadOnly = !options.expand && isEmpty(input) && wasReadOnly(this.view);
      return answer(this.runtime, { ...options, input }, signal, this.#steering).finally(() => {
        this.#finishesReadOnly = false;
        unsubscribe?.();
      });
    }, options.signal);
  }

  /** Gives the model a message at its next step. When no turn is running, it goes ahead of the next prompt. */
  steer(input: Input): void {
    checkSendable(input);
    this.#steering.push(input);
  }

  /** Takes back the steering that the model has not been given. */
  takeSteering(): Input[] {
    return this.#steering.splice(0);
  }

  /** Stops what is running and what is waiting, and keeps what was done. It resolves once they have stopped. */
  async abort(): Promise<void> {
    this.#controller.abort();
    this.#controller = new AbortController();
    await this.#enqueue(() => {});
  }

  /** Makes a checkpoint now. Undefined if there is nothing to compact, or it was cancelled. */
  compact(focus?: string): Promise<Rebuild | undefined> {
    return this.exclusive(async (signal) => {
      const env = await rebuildEnvOf(this.runtime, signal);
      closeInterruptedCalls(env);
      await syncPrompt(this.runtime);
      const plan = planOnDemand(env);
      return plan && rebuild(env, plan, focus);
    });
  }

  /** What the next request would hold. */
  async context(): Promise<Explanation> {
    if (!this.busy) await syncPrompt(this.runtime);
    if (!this.busy) announceMode(this.runtime.journal);
    return explainNext(this.runtime);
  }

  /** A new session with this one's active branch up to `leafId`: all of it by default, and none of it for null. */
  fork(leafId?: string | null): Promise<LiveSession> {
    const { store, places } = this.runtime;
    return this.open(store.fork(this.log, places.workspace, leafId), "fork");
  }

  /** Opens another log with the choices that the user has made in this session. */
  open(log: SessionLog, origin: SessionOrigin = "resume"): Promise<LiveSession> {
    this.#successor = origin;
    const { thinking, planning } = this.view.tally;
    // As in a move, plan mode carries over, and a session that was left in it stays so.
    return this.#parts.open(log, { ...this.#options, thinking, plan: planning || undefined }, origin);
  }

  /** Each takes effect at once, even in a running turn. */
  configure({
    thinking,
    plan,
    ...options
  }: Pick<HostOptions, "approve" | "ask" | "addedFolders" | "approval" | "thinking" | "plan">): void {
    this.#options = { ...this.#options, ...options };
    setThinking(this.runtime.journal, thinking);
    setPlanning(this.runtime.journal, plan);
  }

  /** Switches the model from the next prompt on. A turn that is running keeps the old one. */
  async useModel({ model, baseUrl, local }: ModelSelector): Promise<void> {
    const { places, resources, journal, events } = this.runtime;
    const choice = await selectModel(places, resources.settings, { model, baseUrl, local });
    if (!choice.provider) throw new MissingCredentials(choice.missing);
    const old = this.#choice;
    this.#choice = choice;
    this.#options = { ...this.#options, model, baseUrl, local };
    const change: Draft = { type: "model_change", provider: choice.model.provider, modelId: choice.model.id };
    journal.append(change);
    for (const warning of choice.warnings) events.warn(warning);
    this.#enqueue(() => {
      // The running turn's replies have followed the change, and would make a resume choose the old model.
      const last = journal.view.tally.model ?? choice.model;
      if (this.#choice === choice && modelName(last) !== modelName(choice.model)) journal.append(change);
      return closeModel(old);
    }).catch((error) => events.warn(messageOf(error)));
  }

  /** Stops any turn, ends every process and connection, and frees the log. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.abort();
      const models = [this.#choice, ...this.#otherModels.values()].map(async (choice) => closeModel(await choice));
      const others = Promise.allSettled([closeResources(this.runtime.resources), ...models]);
      await Promise.all([this.runtime.close(this.#successor), others]);
      this.#parts.onClose();
    })();
    return this.#closing;
  }

  #otherModel(name: string): Promise<ModelChoice> {
    const { places, resources } = this.runtime;
    const selector = selectorFor(name, this.#options, this.#choice.model);
    const choice = this.#otherModels.get(name) ?? selectModel(places, resources.settings, selector);
    this.#otherModels.set(name, choice);
    return choice;
  }

  /** The model of `compaction.model`. If it cannot be had, the session's own writes the summaries. */
  async #summariser(): Promise<Provider | undefined> {
    const { resources, events } = this.runtime;
    const name = this.#options.compaction?.model ?? resources.settings.compaction?.model;
    if (!name) return undefined;
    try {
      return (await this.#otherModel(name)).provider;
    } catch (error) {
      events.warn(`compaction.model is not used: ${messageOf(error)}`);
      return undefined;
    }
  }
}
