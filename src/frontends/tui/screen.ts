import { clip } from "./draw/lines.ts";
import { CURSOR_MARKER, isKeyRelease, ProcessTerminal, parseOscColorResponse, visibleWidth } from "./pi-tui.ts";

export type Size = { width: number; height: number };

/** `finished` is printed once, into the scrollback. `live` stands below it, and is drawn again as it changes. */
export type Frame = { finished: readonly string[]; live: readonly string[]; title?: string };

type ScreenOwner = {
  frame(size: Size): Frame;
  onKey(data: string): void;
  onBackground(light: boolean): void;
};

/**
 * What a terminal does with its lines when it narrows. Most wrap them again and move the cursor with its character.
 * xterm.js, as in VS Code, goes from the last line up, pushes the cursor down by each row that it adds, and skips the
 * line that it then finds the cursor on.
 */
type Reflow = "from-cursor" | "from-bottom" | "none";

const CSI = "\x1b[";
const RESET = `${CSI}0m`;
const ASK_BACKGROUND_AND_MODEL = `\x1b]11;?\x07${CSI}>c`;
/** Erases from the second column, since tmux treats an erase from the corner as a clear and saves the screen. */
const ERASE_DOWN = `\r${CSI}2K${CSI}C${CSI}J\r`;
const FRAME_MS = 16;
const RESIZE_SETTLES_MS = 60;

const up = (rows: number): string => (rows > 0 ? `${CSI}${rows}A` : "");

/** Owns the terminal: its modes, its input, and the live area at the end of its output. */
export class Screen {
  readonly terminal = new ProcessTerminal();
  readonly #owner: ScreenOwner;
  #drawn: readonly string[] = [];
  #drawnHeight = 0;
  #picture = "";
  #title: string | undefined;
  #drawQueued = false;
  #caret = { row: 0, column: 0 };
  #reflow: Reflow = process.env.TERM === "linux" ? "none" : "from-cursor";
  #held = false;
  #alternate = false;
  #lastFrame = 0;
  #frameTimer: NodeJS.Timeout | undefined;
  #resizeTimer: NodeJS.Timeout | undefined;

  constructor(owner: ScreenOwner) {
    this.#owner = owner;
  }

  get size(): Size {
    return { width: Math.max(8, this.terminal.columns), height: this.terminal.rows };
  }

  /** False while another program has the terminal. */
  get held(): boolean {
    return this.#held;
  }

  take(): void {
    this.#held = true;
    this.terminal.start(
      (data) => this.#onInput(data),
      () => this.#onResize(),
    );
    this.terminal.write(ASK_BACKGROUND_AND_MODEL);
    this.draw();
  }

  /** Leaves the terminal as it was found, with the finished output in it. */
  release(): void {
    if (!this.#held) return;
    this.#held = false;
    clearTimeout(this.#frameTimer);
    clearTimeout(this.#resizeTimer);
    this.#frameTimer = this.#resizeTimer = undefined;
    this.useAlternate(false);
    this.#setTitle(undefined);
    this.terminal.write(`${this.#erase(this.#caret.row)}${RESET}${CSI}?25h`);
    this.terminal.stop();
  }

  /** While it is on, the live area fills the alternate screen, and the scrollback is left as it is. */
  useAlternate(on: boolean): void {
    if (on === this.#alternate) return;
    this.#alternate = on;
    this.terminal.write(this.#erase(this.#caret.row) + (on ? `${CSI}?1049h${CSI}H` : `${CSI}?1049l`));
  }

  /** Asks for a frame. Requests that come close together share one. */
  invalidate(): void {
    if (!this.#held) return;
    this.#frameTimer ??= setTimeout(() => this.draw(), Math.max(0, this.#lastFrame + FRAME_MS - performance.now()));
  }

  draw(): void {
    clearTimeout(this.#frameTimer);
    this.#frameTimer = undefined;
    // Makes Node read the size again, so that no frame is drawn for the old width just after a resize.
    if (this.#held) process.emit("SIGWINCH", "SIGWINCH");
    if (!this.#held || this.#resizeTimer) return;
    const { size } = this;
    const { finished, live, title } = this.#owner.frame(size);
    this.#setTitle(title);
    const { lines, caret } = fit(live, size);
    const picture = JSON.stringify([lines, caret]);
    if (finished.length === 0 && picture === this.#picture) return;
    let output = finished.length > 0 ? this.#erase(this.#caret.row) : `${up(this.#caret.row)}\r`;
    for (const line of finished) output += `${line}${RESET}\r\n`;
    // Should the terminal count a character wider than we do, its line is cut short and the others stay in place.
    output += `${CSI}?7l`;
    output += lines.map((line, row) => (line === this.#drawn[row] ? "" : `${CSI}2K${line}${RESET}`)).join("\r\n");
    if (lines.length < this.#drawn.length) output += `\r\n${ERASE_DOWN}${up(1)}`;
    this.#drawn = lines;
    this.#picture = picture;
    this.#drawnHeight = size.height;
    this.#caret = caret ?? { row: lines.length - 1, column: 0 };
    output += `${CSI}?7h${up(lines.length - 1 - this.#caret.row)}${CSI}${this.#caret.column + 1}G`;
    this.terminal.write(`${CSI}?2026h${CSI}?25l${output}${caret ? `${CSI}?25h` : ""}${CSI}?2026l`);
    this.#lastFrame = performance.now();
  }

  /** The terminal keeps its own title on a stack meanwhile. One that has no stack is left with an empty title. */
  #setTitle(title: string | undefined): void {
    if (title === this.#title) return;
    const push = this.#title === undefined ? `${CSI}22;0t` : "";
    const pop = title === undefined ? `${CSI}23;0t` : "";
    this.#title = title;
    this.terminal.write(`${push}\x1b]0;${title ?? ""}\x07${pop}`);
  }

  #erase(rowsAboveCursor: number): string {
    this.#drawn = [];
    this.#picture = "";
    this.#caret = { row: 0, column: 0 };
    return up(rowsAboveCursor) + ERASE_DOWN;
  }

  /** Erases the live area at once, while its position is still known, and redraws it when the size has settled. */
  #onResize(): void {
    this.terminal.write(this.#alternate ? `${CSI}H${this.#erase(0)}` : this.#erase(this.#rowsAboveCursor()));
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = setTimeout(() => {
      this.#resizeTimer = undefined;
      this.draw();
    }, RESIZE_SETTLES_MS);
  }

  /** Estimates the live rows above the cursor after a resize. It errs low: a stray line is better than a lost one. */
  #rowsAboveCursor(): number {
    const { width, height } = this.size;
    const { row, column } = this.#caret;
    const gained = (from: number, to: number): number =>
      this.#drawn
        .slice(from, to)
        .reduce((rows, line) => rows + Math.max(0, Math.ceil(visibleWidth(line) / width) - 1), 0);
    if (this.#reflow === "none") return row;
    if (this.#reflow === "from-cursor") return row + gained(0, row) + Math.floor(column / width);
    const below = gained(row + 1, Math.max(0, this.#drawn.length - Math.max(0, this.#drawnHeight - height)));
    return row + gained(0, below > 0 ? row + 1 : row) + below;
  }

  #onInput(data: string): void {
    if (data.startsWith(`${CSI}>`)) {
      if (data === `${CSI}>0;276;0c`) this.#reflow = "from-bottom";
      // Real xterm. Other terminals report its model number too, but with a lower patch number.
      else if (/^41;3\d\d;0c$/.test(data.slice(3))) this.#reflow = "none";
    } else if (data.startsWith("\x1b]")) {
      const rgb = parseOscColorResponse(data)?.rgb;
      if (rgb) this.#owner.onBackground(0.299 * rgb.r + 0.587 * rgb.g + 0.114 * rgb.b > 128);
    } else if (!isKeyRelease(data)) this.#owner.onKey(data);
    // Input is drawn at once, without the frame delay. Keys that arrive together share one frame.
    if (this.#drawQueued) return;
    this.#drawQueued = true;
    queueMicrotask(() => {
      this.#drawQueued = false;
      this.draw();
    });
  }
}

/** Cuts the live area to the screen, keeping the caret on it. The terminal's own cursor stands at the caret. */
function fit(
  live: readonly string[],
  { width, height }: Size,
): { lines: string[]; caret: { row: number; column: number } | undefined } {
  const at = live.findIndex((line) => line.includes(CURSOR_MARKER));
  const start = Math.max(0, Math.min(live.length - height, at < 0 ? live.length : at));
  const lines = (live.length > 0 ? live : [""])
    .slice(start, start + height)
    .map((line) => clip(line.replace(CURSOR_MARKER, ""), width));
  const before = live[at]?.split(CURSOR_MARKER)[0];
  const caret =
    before === undefined ? undefined : { row: at - start, column: Math.min(width - 1, visibleWidth(before)) };
  return { lines, caret };
}
