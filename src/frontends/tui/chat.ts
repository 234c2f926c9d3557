import type { Outcome, SlashCommand } from "../../app/commands/command.ts";
import { type SubmitOptions, submit } from "../../app/commands/submit.ts";
import { commandIn, shellIn } from "../../app/commands/syntax.ts";
import { checkSendable } from "../../app/prompt/input.ts";
import { syncPrompt } from "../../app/prompt/sync.ts";
import { saveTypedLine } from "../../app/prompt/typed-history.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { AskUser } from "../../loop/ask.ts";
import type { SessionEvent } from "../../loop/events.ts";
import type { Approve } from "../../loop/guard.ts";
import { textOf } from "../../model/messages.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { Appearance } from "./appearance.ts";
import { copyText, editElsewhere } from "./desktop.ts";
import { inquiryDialog, picker } from "./dialogs/dialogs.ts";
import { askApproval } from "./dialogs/questions.ts";
import { viewer } from "./dialogs/viewer.ts";
import { Attention } from "./draw/attention.ts";
import { contextBlock, echoBlock, markdownBlock, promptBlock, textBlock } from "./draw/blocks.ts";
import { fileDiffBlock } from "./draw/diff.ts";
import { markdownPieces } from "./draw/markdown.ts";
import type { Layout } from "./layout.ts";
import { Outbox, type PendingPrompt } from "./outbox.ts";
import { ownCommands } from "./own-commands.ts";
import { replay, transcriptOf } from "./replay.ts";
import { Transcript, USER_SHELL } from "./transcript.ts";

const TICK_MS = 100;

/** Joins one session at a time to the layout: what the user submits goes in, and its events are drawn. */
export class Chat {
  readonly layout: Layout;
  readonly transcript = new Transcript();
  readonly outbox = new Outbox();
  readonly appearance: Appearance;
  readonly attention: Attention;
  readonly ownCommands: SlashCommand[];
  session: LiveSession;
  /** When the current work began. Undefined while idle. */
  workingSince: number | undefined;
  inTurn = false;
  #jobs = 0;
  #ticker: NodeJS.Timeout | undefined;
  #hideThinkingSetting: boolean | undefined;
  #unsubscribe = (): void => {};

  constructor(layout: Layout, session: LiveSession) {
    this.layout = layout;
    this.session = session;
    this.appearance = new Appearance(layout);
    this.attention = new Attention(layout.screen, () => this.session);
    this.ownCommands = ownCommands(this.appearance);
  }

  /** Reads how things should look. Returns what has changed. */
  async loadAppearance(): Promise<string[]> {
    const { hideThinkingBlock = false, showCacheMissNotices = false } = this.session.runtime.resources.settings;
    if (hideThinkingBlock !== this.#hideThinkingSetting) this.transcript.hideThinking = hideThinkingBlock;
    this.#hideThinkingSetting = hideThinkingBlock;
    this.transcript.showCosts = showCacheMissNotices;
    const { changed, problems } = await this.appearance.load(this.session.runtime);
    for (const problem of problems) this.transcript.say("warning", problem);
    return changed;
  }

  /** Draws the session so far, and follows it from here on. */
  attach(): void {
    const { session, layout, transcript, attention } = this;
    for (const prompt of replay(session.log, transcript)) layout.composer.remember(prompt);
    const approve: Approve = async (question, signal) => {
      const answer = await attention.whileAsking(askApproval(question, signal, this, session.runtime.places.workspace));
      if (!answer && !signal.aborted) this.interrupt();
      return answer ?? { allow: "no" };
    };
    const ask: AskUser = async (inquiry, signal) => {
      if (inquiry.draft !== undefined)
        return { chosen: [], text: (await editElsewhere(inquiry.draft, layout.screen, "plan")).trim() };
      // Outside a turn, the question comes from a command that the user has just typed, so no key can come too soon.
      const dialog = inquiryDialog(inquiry);
      const answer = await (this.inTurn
        ? attention.whileAsking(layout.question(dialog, signal))
        : layout.ask(dialog, { signal }));
      return answer ?? (signal.aborted ? "unanswered" : "declined");
    };
    session.configure({ approve, ask });
    this.#unsubscribe = session.runtime.events.subscribe((event) => this.#onEvent(event));
  }

  /** A command runs at once. A prompt starts a turn, or steers the one that is running. */
  submit(typed: string): void {
    const { pastes } = this.layout.composer;
    // Commands and mentions are looked for only in typed text, so that a paste can never run or attach anything.
    const [commands, shell] = [commandIn(typed) !== undefined, shellIn(typed) !== undefined];
    const options = { commands, shell, mentionsIn: pastes.expand(typed, "draft") };
    // Steering that is given before its turn's prompt has entered would go ahead of that prompt.
    const steers = this.inTurn && !this.outbox.starting && !commands && !shell;
    // Outside a turn, a command waits for the one before it, since it may depend on that one.
    const atOnce = this.#jobs === 0 || steers || (commands && (this.inTurn || this.transcript.running.has(USER_SHELL)));
    if (!atOnce) return void this.outbox.queued.push(typed);
    const line = pastes.expand(typed);
    if (this.session.log.file) saveTypedLine(this.session.runtime, line);
    void this.work(() => this.#submit(line, options, typed));
  }

  /** Runs a command that a key or a dialog stands for. */
  command(line: string): Promise<void> {
    return this.work(() => this.#submit(line, { commands: true }));
  }

  /** Runs a line, and then the command that the user picks from what it offers. A `typed` command is echoed. */
  async #submit(line: string, options: SubmitOptions, typed?: string): Promise<void> {
    const { transcript, outbox, layout, ownCommands } = this;
    const { commands, shell } = options;
    let outcome: Outcome | undefined;
    if (commands && this.session.busy) outbox.commands.add(line);
    if (shell)
      transcript.running.set(USER_SHELL, { title: line.replace(/^(!+)\s*/, "$1 "), since: Date.now(), output: "" });
    try {
      const submitted = await submit(this.session, line, { ...options, ownCommands });
      if (submitted.send) checkSendable(submitted.send.input);
      outcome = submitted;
    } finally {
      outbox.commands.delete(line);
      if (shell) transcript.running.delete(USER_SHELL);
      if (typed && commands && !outcome?.send) transcript.add(echoBlock(typed));
      if (typed && !commands && !shell && !outcome) this.#toEditor([typed]);
    }
    await this.#apply(outcome);
    if (outcome.send)
      this.#deliver({ ...outcome.send, typed: typed ?? line, attached: outcome.mentioned ?? [] }, !commands);
    if (outcome.steps) void layout.openDialog(viewer(transcriptOf(outcome.steps)), { fullScreen: true });
    const option = outcome.choose && (await layout.ask(picker(outcome.choose.title, outcome.choose.options)));
    if (option) await this.command(option.command);
    if (outcome.quit) layout.quit();
  }

  /** A prompt waits for the running turn, unless it `steers`. With none running, it is the next to be sent. */
  #deliver(message: PendingPrompt, steers: boolean): void {
    const { outbox, inTurn } = this;
    if (inTurn && steers) {
      this.session.steer(message.input);
      outbox.steering.push(message);
    } else outbox.queued.splice(inTurn ? outbox.queued.length : 0, 0, message);
  }

  /** Runs a job under the spinner, and shows its failure. When the last job ends, the queue moves on. */
  async work(job: () => Promise<unknown>): Promise<void> {
    this.#jobs++;
    this.workingSince ??= Date.now();
    this.#ticker ??= setInterval(() => this.layout.screen.invalidate(), TICK_MS);
    try {
      await job();
    } catch (error) {
      this.transcript.say("error", messageOf(error));
    } finally {
      this.layout.screen.invalidate();
      if (--this.#jobs === 0) this.#onIdle();
    }
  }

  interrupt(): void {
    this.takeBack();
    if (this.session.busy) this.transcript.status = "Stopping";
    void this.session.abort();
  }

  /** Returns every waiting message to the editor. */
  takeBack(): void {
    this.outbox.requeue(this.session.takeSteering());
    this.#toEditor(this.outbox.takeQueued());
  }

  /** A command is never joined with other text, which Enter would then run as a part of it. */
  #toEditor(texts: readonly string[]): void {
    if (texts.length === 0) return;
    const { composer } = this.layout;
    const all = [...texts, composer.text].filter(Boolean);
    const apart = all.length > 1 ? all.filter((text) => shellIn(text.trim()) || commandIn(text.trim())) : [];
    for (const line of apart) {
      composer.addToHistory(line);
      this.transcript.say("info", `Not run, and kept in the history: ${oneLine(line, 100)}`);
    }
    composer.text = all.filter((text) => !apart.includes(text)).join("\n\n");
  }

  #onIdle(): void {
    clearInterval(this.#ticker);
    this.#ticker = this.workingSince = undefined;
    this.transcript.status = "";
    if (this.layout.isLeaving) return;
    const next = this.outbox.queued.shift();
    if (typeof next === "string") this.submit(next);
    else if (next) this.#send(next);
    if (this.#jobs > 0) return;
    this.takeBack();
    this.attention.idle();
  }

  #send(message: PendingPrompt): void {
    const { session, outbox } = this;
    outbox.starting = message;
    this.inTurn = true;
    const began = Date.now();
    void this.work(async () => {
      let answered = false;
      try {
        const { reason } = (await session.send(message.input, message)).stop;
        answered = reason === "answered";
        this.attention.turnEnded(Date.now() - began, reason);
      } finally {
        // A prompt that was rejected, or that the log could not take, never entered the conversation.
        if (outbox.starting && !answered) outbox.queued.unshift(message);
        this.inTurn = false;
        outbox.starting = undefined;
        outbox.requeue(session.takeSteering());
        // Queued messages assumed that the turn would succeed, so after a failure they go back to the editor.
        if (!answered) this.takeBack();
      }
    });
  }

  async #apply(outcome: Outcome): Promise<void> {
    const { transcript, layout } = this;
    if (outcome.session) {
      this.#unsubscribe();
      if (!outcome.session.log.header.ancestors?.includes(this.session.id)) transcript.drawn.clear();
      this.session = outcome.session;
      await this.loadAppearance();
      if (!this.session.view.prompt) await syncPrompt(this.session.runtime);
      const { tally, items } = this.session.view;
      transcript.startOver(tally.name ?? (items.length === 0 ? "new session" : "another session"));
      this.attach();
    } else if (outcome.moved) {
      transcript.startOver("moved in the tree");
      replay(this.session.log, transcript);
    }
    if (outcome.text) transcript.add(textBlock(outcome.text));
    for (const file of outcome.diff ?? []) transcript.add(fileDiffBlock(file));
    if (outcome.markdown) transcript.add(markdownBlock(markdownPieces(outcome.markdown), false));
    const changed = outcome.reloaded ? await this.loadAppearance() : [];
    if (changed.length > 0)
      transcript.add({ ...textBlock(`Changed in the terminal: ${changed.join(", ")}`), joins: "continues" });
    if (outcome.context) transcript.add(contextBlock(outcome.context));
    if (outcome.draft) {
      const wasEmpty = layout.composer.text === "";
      this.#toEditor([layout.composer.pastes.fold(outcome.draft, "draft")]);
      if (wasEmpty) layout.composer.offerText();
    }
    if (outcome.copy) {
      copyText(outcome.copy, layout.screen);
      if (!outcome.text) transcript.say("info", "Copied.");
    }
  }

  #onEvent(event: SessionEvent): void {
    if ("id" in event) this.transcript.drawn.add(event.id);
    if (event.type === "request") this.outbox.starting = undefined;
    const words = event.type === "prompt" ? textOf(event.content) : undefined;
    const message = words === undefined ? undefined : this.outbox.delivered(words);
    if (message) this.transcript.add(promptBlock(message.typed, message.attached, words));
    else this.transcript.onEvent(event);
    this.layout.screen.invalidate();
  }
}
