import type { ServerResponse } from "node:http";
import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { onTestFinished } from "vitest";
import { CLI, type stage } from "../../support/command.ts";
import type { Script } from "../../support/servers/chat.ts";

export const KEYS = {
  enter: "\r",
  altEnter: "\x1b\r",
  altUp: "\x1b[1;3A",
  escape: "\x1b[27u",
  up: "\x1b[A",
  down: "\x1b[B",
  left: "\x1b[D",
  home: "\x01",
  backspace: "\x7f",
  tab: "\t",
  ctrl: (letter: string) => String.fromCharCode(letter.charCodeAt(0) - 96),
};

/** How long a screen may fail to show something before the test gives up and prints it. */
const PATIENCE_MS = 45_000;

type Options = { cols?: number; rows?: number; env?: Record<string, string>; background?: string; program?: string[] };

/** The built command in a pseudo-terminal, with a terminal emulator on the other side. */
export function terminal(world: Awaited<ReturnType<typeof stage>>, args: string[] = [], options: Options = {}) {
  const { cols = 100, rows = 30, background = "1111/1111/1111", program = [process.execPath, CLI] } = options;
  const term = new xterm.Terminal({ cols, rows, scrollback: 20_000, allowProposedApi: true });
  const env = { ...world.env, TERM: "xterm-256color", COLORTERM: "truecolor", ...options.env };
  const [file = "", ...first] = program;
  const child = spawn(file, [...first, ...args], { cols, rows, cwd: world.workspace, env });
  let raw = "";
  let running = true;
  const watchers = new Set<() => void>();
  term.parser.registerOscHandler(11, () => {
    child.write(`\x1b]11;rgb:${background}\x07`);
    return true;
  });
  term.onData((reply) => child.write(reply));
  child.onData((data) => {
    raw += data;
    term.write(data, () => {
      for (const watcher of watchers) watcher();
    });
  });
  const exited = new Promise<number>((resolve) =>
    child.onExit(({ exitCode }) => {
      running = false;
      term.write("", () => resolve(exitCode));
    }),
  );
  onTestFinished(async () => {
    if (running) child.kill("SIGKILL");
    await exited;
  });

  /** The scrollback and the screen, with the lines that the terminal wrapped joined again. */
  function text(from = 0) {
    const buffer = term.buffer.active;
    let all = "";
    for (let row = from; row < buffer.length; row++) {
      const wraps = buffer.getLine(row + 1)?.isWrapped;
      all += buffer.getLine(row)?.translateToString(true) + (wraps ? "" : "\n");
    }
    return all.trimEnd();
  }
  const screen = () => text(term.buffer.active.baseY);

  function until(holds: () => boolean, what: unknown = holds) {
    return new Promise<void>((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`Never saw ${what} in:\n${text().slice(-4000)}`)), PATIENCE_MS);
      function check() {
        if (term.modes.synchronizedOutputMode || !holds()) return;
        watchers.delete(check);
        clearTimeout(timer);
        resolve();
      }
      watchers.add(check);
      check();
    });
  }
  const sees = (wanted: string | RegExp) =>
    until(() => (typeof wanted === "string" ? text().includes(wanted) : wanted.test(text())), wanted);
  /** The editor is empty or not, but no work is in hand and the footer is drawn. */
  const idle = () => until(() => /\d%/.test(screen()) && !/esc stops/.test(screen()), "an idle screen");

  return {
    term,
    pid: child.pid,
    exited,
    text,
    screen,
    until,
    sees,
    idle,
    raw: () => raw,
    count: (wanted: string) => text().split(wanted).length - 1,
    type: (keys: string) => child.write(keys),
    /** Closes the window. */
    hangUp: () => child.destroy(),
    paste: (pasted: string) => child.write(`\x1b[200~${pasted.replaceAll("\n", "\r")}\x1b[201~`),
    ready: () => sees(/context +[\d,]+ of/).then(idle),
    /** Submits a line, and waits for `expected` and for the work to end. */
    async enter(line: string, expected: string | RegExp) {
      child.write(`${line}\r`);
      await sees(expected);
      await idle();
    },
    /** Resizes between two frames, as a terminal's own loop would, and waits for the live area to be drawn anew. */
    async resize(newCols: number) {
      await new Promise<void>((resolve) => term.write("", resolve));
      const before = raw.length;
      term.resize(newCols, rows);
      child.resize(newCols, rows);
      await until(() => raw.includes("approval", before) && screen().includes("approval"), "the footer again");
    },
    /** The colour of the first cell that shows `wanted`, as `#rrggbb`. */
    colourOf(wanted: string, which: "fg" | "bg" = "fg") {
      const buffer = term.buffer.active;
      for (let row = buffer.length - 1; row >= 0; row--) {
        const column = buffer.getLine(row)?.translateToString().indexOf(wanted) ?? -1;
        const cell = column < 0 ? undefined : buffer.getLine(row)?.getCell(column);
        const value = which === "fg" ? cell?.getFgColor() : cell?.getBgColor();
        if (value !== undefined) return value < 0 ? "default" : `#${value.toString(16).padStart(6, "0")}`;
      }
      return undefined;
    },
  };
}

/** A reply that arrives as the test releases it. */
export function trickle() {
  let opened = (_: ServerResponse) => {};
  const response = new Promise<ServerResponse>((resolve) => {
    opened = resolve;
  });
  const send = async (delta: object, finish_reason: string | null = null) =>
    (await response).write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  return {
    script: { raw: (found) => opened(found) } satisfies Script,
    write: (content: string) => send({ content }),
    async end() {
      await send({}, "stop");
      (await response).end("data: [DONE]\n\n");
    },
  };
}
