import type { Setup } from "../../context/budget.ts";
import { manualPlan } from "../../context/rebuild/plan.ts";
import type { View } from "../../context/view.ts";
import type { Places } from "../../host/places.ts";
import { createProcesses } from "../../host/process/processes.ts";
import { type Draft, factDraft } from "../../log/entries.ts";
import type { PromptPart, Rebuild } from "../../log/facts.ts";
import type { SessionLog, SessionStore } from "../../log/store.ts";
import type { Event } from "../../loop/events.ts";
import type { Approve } from "../../loop/guard.ts";
import type { Journal } from "../../loop/journal.ts";
import type { Limits } from "../../loop/next.ts";
import { rebuild } from "../../loop/rebuild.ts";
import { closeInterruptedCalls } from "../../loop/run-tools.ts";
import type { Tool } from "../../loop/tool.ts";
import type { Model, ThinkingLevel } from "../../model/model.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Permissions } from "../../permissions/policy.ts";
import { type Explanation, explain } from "../../report/explain.ts";
import { messageOf } from "../../text/strings.ts";
import { answer, type Result, type SendOptions } from "../prompt/answer.ts";
import { type Input, inputDrafts } from "../prompt/input.ts";
import { currentPrompt } from "../prompt/layers.ts";
import { syncPrompt } from "../prompt/sync.ts";
import { createSafety, type Safety } from "../safety/safety.ts";
import { createTextFilter, type TextFilter, withoutKeys } from "../safety/text-filter.ts";
import type { ApprovalMode, HostOptions } from "../settings/options.ts";
import { docsFolder } from "../settings/places.ts";
import { patchFolder } from "../subagents/tool.ts";
import type { Broadcast } from "./broadcast.ts";
import { type SessionMemory, sessionMemory } from "./memory.ts";
import type { ModelChoice } from "./model-choice.ts";
import { type ModelSelector, SessionModels } from "./models.ts";
import { awaitServers, closeResources, type Resources } from "./resources.ts";
import { ownTools } from "./tools.ts";
import { workbenchOf } from "./turn.ts";

export type SessionParts = {
  options: HostOptions;
  places: Places;
  store: SessionStore;
  log: SessionLog;
  journal: Journal;
  choice: ModelChoice;
  resources: Resources;
  events: Broadcast;
  /** Detected for a new session. One that is resumed has it in its saved prompt. */
  project: PromptPart | undefined;
  /** Opens another session of the same agent on a log. */
  sibling(log: SessionLog, options?: HostOptions): Promise<LiveSession>;
  onClose(): void;
};

/** One conversation, and all that it holds open. Its state is in the log; this owns only resources. */
export class LiveSession {
  readonly options: HostOptions;
  readonly places: Places;
  readonly placesForChildren: Places;
  readonly store: SessionStore;
  readonly log: SessionLog;
  readonly journal: Journal;
  readonly project: PromptPart | undefined;
  readonly sibling: SessionParts["sibling"];
  readonly processes = createProcesses();
  readonly admission: TextFilter;
  readonly memory: SessionMemory;
  readonly safety: Safety;
  readonly models: SessionModels;
  resources: Resources;
  sourcesAreFresh = true;
  /** A front end may change these two in mid-session. */
  approve: Approve | undefined;
  approval: ApprovalMode | undefined;
  /** Those of the prompt in hand. */
  limits: Limits | undefined;

  readonly #events: Broadcast;
  readonly #onClose: () => void;
  #ownTools: Tool[];
  #steering: Input[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #pending = 0;
  #controller = new AbortController();
  #closing: Promise<void> | undefined;

  constructor(parts: SessionParts) {
    this.options = parts.options;
    this.places = parts.places;
    this.placesForChildren = withoutKeys(parts.places);
    this.store = parts.store;
    this.log = parts.log;
    this.journal = parts.journal;
    this.project = parts.project;
    this.sibling = parts.sibling;
    this.models = new SessionModels(this, parts.choice);
    this.resources = parts.resources;
    this.approve = parts.options.approve;
    this.approval = parts.options.approval;
    this.#events = parts.events;
    this.#onClose = parts.onClose;
    const warn = (text: string): void => this.warn(text);
    this.admission = createTextFilter(this.places, () => this.choice.keys, warn);
    this.memory = sessionMemory(this);
    this.safety = createSafety({
      places: this.placesForChildren,
      policy: () => this.policy,
      approve: () => this.approve,
      readable: () => [...this.resources.sources.readable, docsFolder(), patchFolder(this)],
      onNotice: warn,
      onHostDecision: (decision) => {
        this.journal.append(factDraft({ kind: "decision", decision }));
        this.emit({ type: "decision", decision });
      },
    });
    this.#ownTools = ownTools(this);
  }

  get id(): string {
    return this.log.header.id;
  }

  get view(): View {
    return this.journal.view;
  }

  get choice(): ModelChoice {
    return this.models.choice;
  }

  get model(): Model {
    return this.choice.model;
  }

  get setup(): Setup {
    return { model: this.model, compaction: { ...this.resources.settings.compaction, ...this.options.compaction } };
  }

  get policy(): Permissions {
    const { options } = this;
    const { approval = "risky", sandbox, permissions } = this.resources.settings;
    return {
      approval: this.approval ?? approval,
      readOnly: options.readOnly ?? false,
      sandbox: options.sandbox ?? sandbox?.enabled ?? true,
      allowOutsideWorkspace: options.allowOutsideWorkspace ?? false,
      rules: { allow: permissions?.allow ?? [], ask: permissions?.ask ?? [], deny: permissions?.deny ?? [] },
      allowedHosts: sandbox?.allowedHosts ?? [],
      writablePaths: sandbox?.writablePaths ?? [],
    };
  }

  /** Whether a prompt or a command is running or waiting to. */
  get busy(): boolean {
    return this.#pending > 0;
  }

  tools(): Tool[] {
    const { extensions, mcp } = this.resources;
    return [...this.#ownTools, ...extensions.tools, ...(mcp?.tools() ?? [])];
  }

  /** Notices from before the first listener are delivered to it. Returns the function that ends the subscription. */
  subscribe(listener: (event: Event) => void): () => void {
    return this.#events.subscribe(listener);
  }

  emit(event: Event): void {
    this.#events.emit(event);
  }

  warn(text: string, topic?: string): void {
    this.#events.warn(text, topic);
  }

  /** `remedy` is the front end's way to trust the folder. */
  warnOfUntrusted(remedy: string): void {
    const { untrusted, sources } = this.resources;
    // Each of the sources has had a warning of its own.
    const unsaid = untrusted.filter((source) => !sources.untrusted.includes(source));
    if (unsaid.length > 0)
      this.warn(`This folder is not trusted, so these are left out: ${unsaid.join(", ")}. ${remedy}`);
  }

  forgetWarnings(): void {
    this.#events.forgetWarnings();
  }

  /** Runs `work` once all that was started before it has ended. Whatever appends to the conversation goes through here. */
  exclusive<T>(work: (signal: AbortSignal) => Promise<T>, extra?: AbortSignal): Promise<T> {
    if (this.#closing) return Promise.reject(new UsageError("The session is closed. Open it again to go on"));
    const signal = extra ? AbortSignal.any([this.#controller.signal, extra]) : this.#controller.signal;
    this.#pending++;
    const done = this.#queue.then(() => work(signal)).finally(() => this.#pending--);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Runs one prompt. It rejects only for a mistake of the caller's; how the turn ended is in the result. */
  send(input: Input, options: SendOptions = {}): Promise<Result> {
    return this.exclusive((signal) => answer(this, input, options, signal), options.signal);
  }

  /** Gives the model a message at its next step. When no turn is running, it goes ahead of the next prompt. */
  steer(input: Input): void {
    this.drafts(input);
    this.#steering.push(input);
  }

  /** Takes back the steering that the model has not been given. */
  takeSteering(): Input[] {
    return this.#steering.splice(0);
  }

  drafts(input: Input, untrusted = false): Draft[] {
    return inputDrafts(input, untrusted, this.admission.admit);
  }

  /** Stops what is running and what is waiting, and keeps what was done. It resolves once they have stopped. */
  async abort(): Promise<void> {
    this.#controller.abort();
    this.#controller = new AbortController();
    await this.#queue;
  }

  /** Makes a checkpoint now. Undefined if there is nothing to compact, or it was cancelled. */
  compact(focus?: string): Promise<Rebuild | undefined> {
    return this.exclusive(async (signal) => {
      const bench = await workbenchOf(this, signal);
      closeInterruptedCalls(bench);
      await this.sync();
      const plan = manualPlan(this.view, this.setup);
      return plan && rebuild(bench, plan, focus);
    });
  }

  /** What the next request would hold. */
  async context(): Promise<Explanation> {
    if (!this.busy) await this.sync();
    return explain(this.view, this.setup);
  }

  /** Brings the saved prompt up to date with the resources, between prompts. */
  async sync(): Promise<Rebuild | undefined> {
    await awaitServers(this.resources);
    const format = (this.view.pendingPrompt ?? this.view.prompt)?.saved.parts.find(
      ({ source }) => source === "--schema",
    );
    return syncPrompt(this, currentPrompt(this, format?.text));
  }

  /** A new session with this one's active branch up to `leafId`: all of it by default, and none of it for null. */
  fork(leafId?: string | null): Promise<LiveSession> {
    return this.successor(this.store.fork(this.log, this.places.workspace, leafId));
  }

  /** Opens another log with the choices that the user has made in this session. */
  successor(log: SessionLog): Promise<LiveSession> {
    const chosen = { approve: this.approve, approval: this.approval, thinking: this.view.tally.thinking };
    return this.sibling(log, { ...this.options, ...this.models.wish, ...chosen });
  }

  /** Switches the model from the next prompt on. */
  async useModel(wish: ModelSelector): Promise<void> {
    const settle = await this.models.switchTo(wish);
    this.#ownTools = ownTools(this);
    this.#queue = this.#queue.then(settle).catch((error) => this.warn(messageOf(error)));
  }

  useThinking(thinkingLevel: ThinkingLevel): void {
    if (thinkingLevel !== this.view.tally.thinking)
      this.journal.append({ type: "thinking_level_change", thinkingLevel });
  }

  /** Stops any turn, ends every process and connection, and frees the log. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.abort();
      await this.processes.close();
      await Promise.allSettled([
        this.safety.close(),
        closeResources(this.resources),
        this.memory.close(),
        this.models.close(),
      ]);
      this.log.close();
      this.#onClose();
    })();
    return this.#closing;
  }
}
