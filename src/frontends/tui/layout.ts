import type { Ask, Dialog } from "./dialogs/dialogs.ts";
import { createTheme, NO_COLOURS, type Theme } from "./draw/theme.ts";
import { Composer } from "./input/composer.ts";
import { type Action, actionOf, bindKeys, dotted, hint } from "./input/keys.ts";
import { type Frame, Screen, type Size } from "./screen.ts";

/** The part of the interface that needs an open session: it draws around the editor and handles the user's actions. */
export type ChatPane = {
  finished(width: number, theme: Theme): string[];
  /** The unfinished end of the transcript. */
  above(width: number, theme: Theme): string[];
  /** The work in progress, and the queued messages. */
  status(width: number, theme: Theme): string[];
  footer(width: number, theme: Theme): string[];
  readonly title: string | undefined;
  readonly working: boolean;
  /** Whether a shell command is being waited for. */
  readonly runsCommand: boolean;
  submit(typed: string): void;
  act(action: Action): void;
};

/** Only a question has `acceptsKey`. It returns false, and closes the question, if a key comes too soon. */
type OpenDialog = { dialog: Dialog; cancel(): void; fullScreen: boolean; acceptsKey?(): boolean };

type DialogOptions = Pick<OpenDialog, "acceptsKey"> & { signal?: AbortSignal; fullScreen?: boolean };

const SECOND_PRESS_MS = 1500;
const DOUBLE_PRESS_MS = 500;
/** A dialog waits for this long a pause in typing, so that a key meant for the editor cannot answer it. */
const TYPING_PAUSE_MS = 700;
/** If the user typed this recently, keys in a question's first `NOTICING_MS` are taken as meant for the editor. */
const RECENT_TYPING_MS = 5000;
const NOTICING_MS = 500;
const BACKGROUND_REPLY_MS = 100;
const LAST_INPUT_MS = 30;

async function pauseAfter(lastKey: () => number, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted && Date.now() < lastKey() + TYPING_PAUSE_MS)
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS / 5));
}

/** Lays out the live area, and sends each key to the dialog, the menu, an action or the editor. */
export class Layout {
  readonly screen: Screen;
  readonly composer: Composer;
  /** What was submitted before there was a pane to take it. */
  readonly early: string[] = [];
  /** Resolves with the exit status, once the user or a signal has asked to leave. */
  readonly leaving: Promise<number>;
  /** Resolves once the terminal has said what its background is, or has had time to. */
  readonly backgroundKnown: Promise<void>;
  pane: ChatPane | undefined;
  #light = /;(7|15)$/.test(process.env.COLORFGBG ?? "");
  #themeFor: (light: boolean) => Theme = createTheme;
  #theme = NO_COLOURS;
  #open: OpenDialog[] = [];
  #leave: ((status: number) => void) | undefined;
  #flash: { text: string; timer: NodeJS.Timeout } | undefined;
  /** The last key in a prompt that is not yet submitted. */
  #lastTyped = 0;
  /** The last key of any kind, but those that answer a question. */
  #lastKey = 0;
  #lastClear = 0;
  #lastIdleInterrupt = 0;

  constructor() {
    bindKeys();
    this.leaving = new Promise((resolve) => {
      this.#leave = resolve;
    });
    let known = (): void => {};
    this.backgroundKnown = new Promise((resolve) => {
      known = resolve;
      setTimeout(resolve, BACKGROUND_REPLY_MS).unref();
    });
    this.screen = new Screen({
      frame: (size) => ({ ...this.#frame(size), title: this.pane?.title }),
      onKey: (data) => this.key(data),
      onBackground: (light) => {
        this.#light = light;
        this.useTheme(this.#themeFor);
        known();
      },
    });
    this.composer = new Composer(this.screen.terminal, (typed) => {
      this.#lastTyped = 0;
      if (this.pane) this.pane.submit(typed);
      else this.early.push(typed);
    });
  }

  get isLeaving(): boolean {
    return !this.#leave;
  }

  useTheme(themeFor: (light: boolean) => Theme): void {
    this.#themeFor = themeFor;
    this.#theme = themeFor(this.#light);
    this.screen.invalidate();
  }

  /** Asked a second time, it does not wait for the session to close. */
  quit(status = 0): void {
    if (!this.#leave) process.exit(status);
    this.#leave(status);
    this.#leave = undefined;
    for (const { cancel } of this.#open) cancel();
  }

  /** Prints what is left to print, and gives the terminal back. */
  async close(): Promise<void> {
    // A key's release, or a late reply of the terminal's, would otherwise reach the user's shell as text.
    await this.screen.terminal.drainInput(LAST_INPUT_MS * 10, LAST_INPUT_MS);
    this.screen.draw();
    this.screen.release();
  }

  /** Shows a short message in place of the footer, for a moment. */
  flash(text: string): void {
    clearTimeout(this.#flash?.timer);
    const timer = setTimeout(() => {
      this.#flash = undefined;
      this.screen.invalidate();
    }, SECOND_PRESS_MS).unref();
    this.#flash = { text, timer };
  }

  /** Shows a dialog at the next pause in typing. Undefined if it was cancelled. */
  async ask<T>(ask: Ask<T>, { signal }: Pick<DialogOptions, "signal"> = {}): Promise<T | undefined> {
    await pauseAfter(() => this.#lastTyped);
    return this.openDialog(ask, { signal });
  }

  /** Shows a dialog that the user did not ask for. If a key comes too soon, it closes and reopens at the next pause. */
  async question<T>(ask: Ask<T>, signal?: AbortSignal): Promise<T | undefined> {
    await pauseAfter(() => this.#lastKey, signal);
    const ignoreUntil = Date.now() < this.#lastKey + RECENT_TYPING_MS ? Date.now() + NOTICING_MS : 0;
    const tooSoon = new AbortController();
    const acceptsKey = (): boolean => {
      if (Date.now() < ignoreUntil) tooSoon.abort();
      return !tooSoon.signal.aborted;
    };
    const either = AbortSignal.any([tooSoon.signal, ...(signal ? [signal] : [])]);
    const answer = await this.openDialog(ask, { signal: either, acceptsKey });
    return tooSoon.signal.aborted ? this.question(ask, signal) : answer;
  }

  /** Shows a dialog at once, over any that is open. */
  async openDialog<T>(
    ask: Ask<T>,
    { signal, fullScreen = false, acceptsKey }: DialogOptions = {},
  ): Promise<T | undefined> {
    if (signal?.aborted || this.isLeaving) return undefined;
    for (const open of this.#open) if (open.fullScreen) open.cancel();
    return new Promise((resolve) => {
      const cancel = (): void => done();
      const done = (answer?: T): void => {
        signal?.removeEventListener("abort", cancel);
        this.#show(this.#open.filter((other) => other.cancel !== cancel));
        resolve(answer);
      };
      signal?.addEventListener("abort", cancel);
      this.#show([...this.#open, { dialog: ask(done), cancel, fullScreen, acceptsKey }]);
    });
  }

  #show(open: OpenDialog[]): void {
    this.#open = open;
    this.screen.useAlternate(open.at(-1)?.fullScreen ?? false);
    this.screen.invalidate();
  }

  #frame(size: Size): Frame {
    const { pane, composer } = this;
    const [{ width }, theme, open] = [size, this.#theme, this.#open.at(-1)];
    if (open?.fullScreen) return { finished: [], live: open.dialog.lines(size, theme) };
    const finished = pane?.finished(width, theme) ?? [];
    if (open) return { finished, live: ["", ...open.dialog.lines({ width, height: size.height - 1 }, theme)] };

    const menu = composer.menuLines(width, theme);
    const footer = pane?.footer(width, theme) ?? [""];
    if (this.#flash) footer[0] = theme.fg("muted", `  ${this.#flash.text}`);
    const placeholder = pane?.working
      ? dotted(hint("tui.input.submit", "steers"), hint("app.message.followUp", "queues"))
      : "Type a task · / commands · @ files";
    const live = [
      ...(pane?.above(width, theme) ?? []),
      ...(pane?.status(width, theme) ?? []),
      "",
      ...composer.lines(width, theme, placeholder),
      ...(menu.length > 0 ? menu : footer),
    ];
    return { finished, live };
  }

  key(data: string): void {
    const { composer, pane } = this;
    const open = this.#open.findLast(({ acceptsKey }) => acceptsKey?.() ?? true);
    if (!open?.acceptsKey) this.#lastKey = Date.now();
    open?.dialog.key(data);
    if (open || composer.menuKey(data)) return;
    const action = actionOf(data);
    // Where these two do not apply, their keys are the editor's: delete, and move left.
    const isEditors = action === "app.exit" || (action === "app.tools.background" && !pane?.runsCommand);
    if (action === "app.clear") this.#clear();
    else if (action === "app.exit" && composer.text === "") this.quit();
    else if (action === "app.suspend") this.#suspend();
    else if (action === "app.interrupt") this.#interrupt();
    else if (action && !isEditors) pane?.act(action);
    else {
      this.#lastTyped = Date.now();
      composer.key(data);
    }
  }

  #clear(): void {
    const again = Date.now() < this.#lastClear + SECOND_PRESS_MS;
    this.#lastClear = Date.now();
    const wasEmpty = this.composer.take() === "";
    if (wasEmpty && again) this.quit();
    else if (wasEmpty) this.pane?.act("app.interrupt");
    this.flash(hint("app.clear", "again quits"));
  }

  /** Twice in a row, with nothing to stop, it opens the tree. */
  #interrupt(): void {
    const again = Date.now() < this.#lastIdleInterrupt + DOUBLE_PRESS_MS;
    const idle = !this.pane?.working && this.composer.text === "";
    this.#lastIdleInterrupt = idle && !again ? Date.now() : 0;
    this.pane?.act(idle && again ? "app.session.tree" : "app.interrupt");
  }

  #suspend(): void {
    if (process.platform === "win32") return;
    this.screen.release();
    process.kill(0, "SIGTSTP");
    // A timer rather than SIGCONT: without job control the process is never stopped, so that signal never comes.
    setTimeout(() => this.screen.take(), 50);
  }
}
