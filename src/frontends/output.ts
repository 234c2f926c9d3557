import { asRecord } from "../parse/fields.ts";
import { printable } from "../text/printable.ts";
import { messageOf } from "../text/strings.ts";

// Text from models and files passes through here, so none of it can drive the user's terminal.

const STDOUT = 1;

const ownStdout = Object.getOwnPropertyDescriptor(process, "stdout")?.get;

let outputLost = false;

/** The real stdout, even after `claimStdout`. It is a function because Node's first use of stdout is slow. */
export function stdout(): NodeJS.WriteStream {
  return ownStdout?.call(process) ?? process.stdout;
}

/** From here on, what an extension or a library prints goes to stderr, and stdout holds only what weft puts there. */
export function claimStdout(): void {
  Object.defineProperty(process, "stdout", { get: () => process.stderr, configurable: true });
}

/** Ends the process once its output is out, even if an extension has left a timer or a socket open. */
export function exitWith(status: number): void {
  process.exitCode = status || (outputLost ? 1 : 0);
  setTimeout(() => stdout().write("", () => process.stderr.write("", () => process.exit())), 100).unref();
}

function write(stream: NodeJS.WriteStream, text: string, onError: (error: unknown) => void): void {
  if (stream.listenerCount("error") === 0) stream.on("error", onError);
  stream.write(`${text}\n`);
}

/** Writes a result to stdout. A pipe gets it exactly. If it cannot be written, the command fails. */
export function print(text: string): void {
  const { fstatSync, writeFileSync } = process.getBuiltinModule("node:fs");
  try {
    // Node's stream for a file takes a short write, as on a disk that fills up, for a whole one.
    if (fstatSync(STDOUT).isFile()) writeFileSync(STDOUT, `${text}\n`);
    else write(stdout(), stdout().isTTY ? printable(text) : text, loseOutput);
  } catch (error) {
    loseOutput(error);
  }
}

/** A reader such as `head` may close the pipe early, which is no failure. */
function loseOutput(error: unknown): void {
  if (outputLost || asRecord(error).code === "EPIPE") return;
  outputLost = true;
  process.exitCode ||= 1;
  tell(`weft: The output could not be written (${messageOf(error)}). Free some space, or send it elsewhere.`);
}

/** The same JSON, with no character that a line reader or a terminal would act on. */
export function terminalSafeJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, unicodeEscape);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function printJson(value: unknown, indent?: number): void {
  print(terminalSafeJson(JSON.stringify(value, undefined, indent)));
}

/** Writes progress or a notice to stderr. */
export function tell(text: string): void {
  write(process.stderr, printable(text), () => {});
}

export function wantsColour(): boolean {
  return stdout().isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

/** The exit status after each signal that asks weft to end. */
export const SIGNAL_STATUS = { SIGINT: 130, SIGTERM: 143, SIGHUP: 129 } as const;

/**
 * Calls `stop` at each of those signals. If it returns false, the signal only stopped some work, and weft goes on.
 * Otherwise the next signal ends the process at once. The function that is returned gives the exit status, if any.
 */
export function onSignals(stop: (signal: string) => boolean): () => number | undefined {
  let interrupted: number | undefined;
  for (const [signal, status] of Object.entries(SIGNAL_STATUS)) {
    process.on(signal, () => {
      // Closing a window sends SIGHUP twice, from the shell and from the kernel.
      if (interrupted && signal === "SIGHUP") return;
      if (interrupted) process.exit(status);
      if (stop(signal)) interrupted = status;
    });
  }
  return () => interrupted;
}
