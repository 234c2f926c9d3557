import { clip, inputRow } from "../draw/lines.ts";
import { bold, type Theme } from "../draw/theme.ts";
import { CURSOR_MARKER, Editor, getKeybindings, matchesKey, type ProcessTerminal, TuiMainScreen } from "../pi-tui.ts";
import { type Completion, type CompletionSource, completionFor } from "./completion.ts";
import { pressed } from "./keys.ts";
import { menuLines, moveSelection } from "./menu.ts";
import { createPastes, pastedText, type Span } from "./pastes.ts";

const MENU_ROWS = 6;
const HISTORY_KEYS = ["tui.editor.historyPrevious", "tui.editor.historyNext"] as const;
const [BACKSPACE, FORWARD_DELETE, LEFT, RIGHT] = ["\x7f", "\x1b[3~", "\x1b[D", "\x1b[C"];
const plain = (text: string): string => text;

/** The library's editor, with its borders replaced by counts of the lines that are scrolled out of sight. */
class BareEditor extends Editor {
  protected override renderTopBorder(_: number, hidden: number): string {
    return hidden > 0 ? `↑ ${hidden} more` : "";
  }

  protected override renderBottomBorder(_: number, hidden: number): string {
    return hidden > 0 ? `↓ ${hidden} more` : "";
  }
}

/** Where the user writes: the editor, its folded pastes, and the menu that completes commands and files. */
export class Composer {
  readonly pastes = createPastes();
  completions: CompletionSource = { commands: () => [], files: () => [] };
  readonly #editor: Editor;
  readonly #onSubmit: (typed: string) => void;
  #menu: Completion | undefined;
  #selected = 0;
  /** Whether the text is a prompt that a command put back, and no key has come since. */
  #isOffered = false;

  constructor(terminal: ProcessTerminal, onSubmit: (typed: string) => void) {
    const selectList = {
      selectedPrefix: plain,
      selectedText: plain,
      description: plain,
      scrollInfo: plain,
      noMatch: plain,
    };
    // The editor asks its renderer only for the terminal's height, so that one is never started.
    this.#editor = new BareEditor(new TuiMainScreen(terminal), { borderColor: plain, selectList });
    this.#editor.focused = true;
    this.#onSubmit = (typed) => {
      this.addToHistory(typed);
      if (typed) onSubmit(typed);
    };
    this.#editor.onSubmit = this.#onSubmit;
  }

  /** What is written, with pastes as their markers. */
  get text(): string {
    return this.#editor.getText();
  }

  set text(typed: string) {
    this.#editor.setText(typed);
    this.#menu = undefined;
    this.#isOffered = false;
  }

  /**
   * Lets a command take the place of the text, which then goes to the history. Otherwise a `/redo` that is typed after
   * `/undo` would join the prompt that came back, and send it.
   */
  offerText(): void {
    this.#isOffered = true;
  }

  insert(text: string): void {
    this.#editor.insertTextAtCursor(this.pastes.fold(text));
    this.#menu = undefined;
  }

  /** Empties the editor, adds its text to the history, and returns it. */
  take(): string {
    const typed = this.text.trim();
    this.addToHistory(typed);
    this.text = "";
    return typed;
  }

  addToHistory(typed: string): void {
    this.#editor.addToHistory(typed);
  }

  remember(prompt: string): void {
    this.addToHistory(this.pastes.fold(prompt, "draft"));
  }

  /** Updates an open menu, after more commands or files have been listed. */
  refresh(): void {
    if (this.#menu) this.#complete(this.#menu.kind === "file");
  }

  /** Whether an open menu took the key. */
  menuKey(data: string): boolean {
    const menu = this.#menu;
    const row = menu?.rows[this.#selected];
    if (!menu || !row) return false;
    const moved = moveSelection(data, this.#selected, menu.rows.length, MENU_ROWS);
    const confirmed = pressed(data, "tui.select.confirm");
    if (moved !== undefined) this.#selected = moved;
    else if (pressed(data, "app.interrupt")) this.#menu = undefined;
    else if (confirmed && row.text.trim() === menu.typed) return false;
    else if (confirmed || pressed(data, "tui.input.tab")) {
      this.#eraseBack(menu.typed.length);
      this.insert(row.text);
      if (confirmed && menu.kind === "command") this.#onSubmit(this.take());
      else this.#complete(row.text.endsWith("/"));
    } else return false;
    return true;
  }

  key(data: string): void {
    if (this.#isOffered && matchesKey(data, "/")) this.take();
    this.#isOffered = false;
    const pasted = pastedText(data);
    if (pasted !== undefined) this.insert(pasted);
    else if (pressed(data, "tui.input.tab")) this.#complete(true);
    else {
      const before = this.text;
      this.#edit(data);
      const recalls = pressed(data, "tui.editor.cursorUp", "tui.editor.cursorDown", ...HISTORY_KEYS);
      if (this.text === before || recalls) this.#menu = undefined;
      else this.#complete(false);
    }
  }

  lines(width: number, theme: Theme, placeholder: string): string[] {
    const rows = this.#editor.render(width - 3).map(inputRow);
    const mark = bold(theme.fg(this.text.startsWith("!") ? "bashMode" : "accent", "›"));
    if (this.text === "") rows[1] = CURSOR_MARKER + theme.fg("dim", clip(placeholder, width - 3));
    return rows.map((row, index) => {
      const edge = index === 0 || index === rows.length - 1;
      const line = edge ? theme.fg("dim", row && `  ${row}`) : `${index === 1 ? mark : " "} ${row}`;
      return theme.band("userMessageBg", line);
    });
  }

  menuLines(width: number, theme: Theme): string[] {
    return menuLines(this.#menu?.rows ?? [], this.#selected, { width, height: MENU_ROWS, theme });
  }

  #complete(asked: boolean): void {
    const { line, col } = this.#editor.getCursor();
    const before = (line > 0 ? "\n" : "") + (this.#editor.getLines()[line] ?? "").slice(0, col);
    const menu = completionFor(before, this.completions, asked);
    if (menu?.typed !== this.#menu?.typed || this.#selected >= (menu?.rows.length ?? 0)) this.#selected = 0;
    this.#menu = menu;
  }

  /** Gives the editor a key, and keeps paste markers whole: the caret passes over one, and a deletion takes all of it. */
  #edit(data: string): void {
    const editor = this.#editor;
    const [from, linesBefore] = [editor.getCursor(), editor.getLines()];
    editor.handleInput(data);
    const [to, lines] = [editor.getCursor(), editor.getLines()];
    const [old = "", now = ""] = [linesBefore[to.line], lines[to.line]];
    const lost = old.length - now.length;
    const deleted =
      lost > 0 && lines.length === linesBefore.length && now === old.slice(0, to.col) + old.slice(to.col + lost);
    const around = (line: string, col: number): Span | undefined =>
      this.pastes.markersIn(line).find(({ start, end }) => start < col && col < end);
    const inside = around(deleted ? old : now, to.col);
    if (deleted) {
      const cut = around(old, to.col + lost);
      if (cut) this.#press(FORWARD_DELETE, cut.end - to.col - lost);
      if (inside) this.#press(BACKSPACE, to.col - inside.start);
    } else if (inside && to.line === from.line && to.col < from.col) this.#press(LEFT, to.col - inside.start);
    else if (inside) this.#press(RIGHT, inside.end - to.col);
  }

  #eraseBack(length: number): void {
    const end = this.#editor.getCursor().col - length;
    for (let left = length; left > 0 && this.#editor.getCursor().col > end; left--) this.#press(BACKSPACE, 1);
  }

  /** The editor can be driven only by keys, so these are pressed under the default bindings. */
  #press(key: string, times: number): void {
    const bindings = getKeybindings();
    const own = bindings.getUserBindings();
    bindings.setUserBindings({});
    for (let count = 0; count < times; count++) this.#editor.handleInput(key);
    bindings.setUserBindings(own);
  }
}
