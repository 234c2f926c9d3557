import type { Outcome, SlashCommand } from "../../app/commands/command.ts";
import { commandIn } from "../../app/commands/syntax.ts";
import { mentionedFiles } from "../../app/prompt/mentions.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { Event } from "../../loop/events.ts";
import { textOf } from "../../model/messages.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { shellIn } from "../shell-line.ts";
import { Appearance } from "./appearance.ts";
import { copyText } from "./desktop.ts";
import { picker } from "./dialogs.ts";
import { contextBlock, echoBlock, promptBlock, textBlock } from "./draw/blocks.ts";
import { Outbox, type PendingPrompt } from "./outbox.ts";
import { ownCommands } from "./own-commands.ts";
import { askApproval } from "./questions.ts";
import { contentBlock, replay, shellBlock } from "./replay.ts";
import type { Stage } from "./stage.ts";
import { Transcript } from "./transcript.ts";

const TICK_MS = 100;

/** Joins one session at a time to the stage: what the user submits goes in, and its events are drawn. */
export class Chat {
  readonly stage: Stage;
  readonly transcript = new Transcript();
  readonly outbox = new Outbox();
  readonly appearance: Appearance;
  readonly ownCommands: SlashCommand[];
  session: LiveSession;
  /** When the work in hand began. Undefined while there is none. */
  workingSince: number | undefined;
  inTurn = false;
  #inShell = false;
  #jobs = 0;
  #ticker: NodeJS.Timeout | undefined;
  #hideThinkingSetting: boolean | undefined;
  #unsubscribe = (): void => {};

  constructor(stage: Stage, session: LiveSession) {
    this.stage = stage;
    this.session = session;
    this.appearance = new Appearance(stage);
    this.ownCommands = ownCommands(this.appearance);
  }

  /** Reads how things should look. Returns what has changed. */
  async loadAppearance(): Promise<string[]> {
    const { hideThinkingBlock = false, showCacheMissNotices = false } = this.session.resources.settings;
    if (hideThinkingBlock !== this.#hideThinkingSetting) this.transcript.hideThinking = hideThinkingBlock;
    this.#hideThinkingSetting = hideThinkingBlock;
    this.transcript.showCosts = showCacheMissNotices;
    const { changed, problems } = await this.appearance.load(this.session);
    for (const problem of problems) this.transcript.say("warning", problem);
    return changed;
  }

  /** Draws the session so far, and follows it from here on. */
  attach(): void {
    const { session, stage, transcript } = this;
    for (const prompt of replay(session.log, transcript)) stage.composer.remember(prompt);
    session.approve = async (question, signal) => {
      const answer = await askApproval(question, signal, this);
      if (!answer && !signal.aborted) this.interrupt();
      return answer ?? { allow: "no" };
    };
    this.#unsubscribe = session.subscribe((event) => this.#onEvent(event));
  }

  /** A command runs at once. A prompt starts a turn, or steers the one that is running. */
  submit(typed: string): void {
    const line = this.stage.composer.pastes.expand(typed);
    // Steering that is given before its turn's prompt has entered would go ahead of that prompt.
    const steers = this.inTurn && !this.outbox.starting && !shellIn(typed);
    // Of two commands in a row, the second may be about what the first does.
    if (commandIn(typed) && (this.inTurn || this.#inShell || this.#jobs === 0)) void this.command(line, typed);
    else if (this.#jobs > 0 && !steers) this.outbox.queued.push(typed);
    else if (shellIn(typed)) void this.work(() => this.#shell(line));
    else {
      try {
        const files = mentionedFiles(this.stage.composer.pastes.expand(typed, "draft"), this.session.places);
        const message = {
          typed,
          input: [{ type: "text" as const, text: line }, ...files.values()],
          attached: [...files.keys()],
        };
        if (steers) {
          this.session.steer(message.input);
          this.outbox.steering.push(message);
        } else this.#send(message);
      } catch (error) {
        this.transcript.say("error", messageOf(error));
        this.#toEditor([typed]);
      }
    }
  }

  /** Runs a command, and then the one that the user picks from what it offers. `typed` is echoed. */
  command(line: string, typed?: string): Promise<void> {
    return this.work(async () => {
      let outcome: Outcome | undefined;
      if (this.session.busy) this.outbox.commands.add(line);
      try {
        const { runCommand } = await import("../../app/commands/dispatch.ts");
        outcome = await runCommand(this.session, line, this.ownCommands);
      } finally {
        this.outbox.commands.delete(line);
        if (typed && !outcome?.send) this.transcript.add(echoBlock(typed));
      }
      await this.#apply(outcome, typed ?? line);
      const option = outcome.choose && (await this.stage.ask(picker(outcome.choose.title, outcome.choose.options)));
      if (option) await this.command(option.command);
      if (outcome.quit) this.stage.quit();
    });
  }

  /** Runs a job under the spinner, and shows its failure. When the last job ends, the queue moves on. */
  async work(job: () => Promise<void>): Promise<void> {
    this.#jobs++;
    this.workingSince ??= Date.now();
    this.#ticker ??= setInterval(() => this.stage.screen.invalidate(), TICK_MS);
    try {
      await job();
    } catch (error) {
      this.transcript.say("error", messageOf(error));
    } finally {
      this.stage.screen.invalidate();
      if (--this.#jobs === 0) this.#rest();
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
    const { composer } = this.stage;
    const all = [...texts, composer.text].filter(Boolean);
    const apart = all.length > 1 ? all.filter((text) => shellIn(text.trim()) || commandIn(text.trim())) : [];
    for (const line of apart) {
      composer.addToHistory(line);
      this.transcript.say("info", `Not run, and kept in the history: ${oneLine(line, 100)}`);
    }
    composer.text = all.filter((text) => !apart.includes(text)).join("\n\n");
  }

  #rest(): void {
    clearInterval(this.#ticker);
    this.#ticker = this.workingSince = undefined;
    this.transcript.status = "";
    if (this.stage.isLeaving) return;
    const next = this.outbox.queued.shift();
    if (typeof next === "string") this.submit(next);
    else if (next) this.#send(next);
    if (this.#jobs === 0) this.takeBack();
  }

  #send(message: PendingPrompt): void {
    const { session, outbox } = this;
    outbox.starting = message;
    this.inTurn = true;
    void this.work(async () => {
      let answered = false;
      try {
        answered = (await session.send(message.input, { before: message.before })).stop.reason === "answered";
      } catch (error) {
        if (outbox.starting) outbox.queued.unshift(message);
        throw error;
      } finally {
        this.inTurn = false;
        outbox.starting = undefined;
        outbox.requeue(session.takeSteering());
        // What waited was written for a turn that went well.
        if (!answered) this.takeBack();
      }
    });
  }

  async #shell(line: string): Promise<void> {
    const { command = "", hidden = false } = shellIn(line) ?? {};
    const { runShell } = await import("../../app/commands/shell.ts");
    const { transcript } = this;
    transcript.running.set(line, { title: `${hidden ? "!!" : "!"} ${command}`, since: Date.now(), output: "" });
    this.#inShell = true;
    try {
      const onOutput = (text: string): void => this.#onEvent({ type: "tool-output", callId: line, text });
      transcript.add(shellBlock(await runShell(this.session, command, { hidden, onOutput })));
    } finally {
      this.#inShell = false;
      transcript.running.delete(line);
    }
  }

  async #apply(outcome: Outcome, typed: string): Promise<void> {
    const { transcript, stage } = this;
    if (outcome.session) {
      await this.session.close();
      this.#unsubscribe();
      if (!outcome.session.log.header.ancestors?.includes(this.session.id)) transcript.drawn.clear();
      this.session = outcome.session;
      await this.loadAppearance();
      if (!this.session.view.prompt) await this.session.sync();
      const { tally, items } = this.session.view;
      transcript.startOver(tally.name ?? (items.length === 0 ? "new session" : "another session"));
      this.attach();
    } else if (outcome.moved) {
      transcript.startOver("moved in the tree");
      replay(this.session.log, transcript);
    }
    if (outcome.text) transcript.add(textBlock(outcome.text));
    const changed = outcome.reloaded ? await this.loadAppearance() : [];
    if (changed.length > 0)
      transcript.add({ ...textBlock(`Changed in the terminal: ${changed.join(", ")}`), joins: "continues" });
    if (outcome.context) transcript.add(contextBlock(outcome.context));
    if (outcome.draft) this.#toEditor([stage.composer.pastes.fold(outcome.draft, "draft")]);
    if (outcome.copy) {
      copyText(outcome.copy, stage.screen);
      if (!outcome.text) transcript.say("info", "Copied.");
    }
    if (outcome.send)
      this.outbox.queued.splice(this.inTurn ? this.outbox.queued.length : 0, 0, {
        ...outcome.send,
        typed,
        attached: [],
      });
  }

  #onEvent(event: Event): void {
    if ("id" in event) this.transcript.drawn.add(event.id);
    if (event.type === "request") this.outbox.starting = undefined;
    if (event.type === "prompt") {
      const message = this.outbox.delivered(textOf(event.content));
      this.transcript.add(
        message ? promptBlock(message.typed, message.attached, textOf(event.content)) : contentBlock(event.content),
      );
    } else this.transcript.onEvent(event);
    this.stage.screen.invalidate();
  }
}
