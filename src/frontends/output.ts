import { printable } from "../model/printable.ts";

// Text from models and files passes through here, so none of it can drive the user's terminal.

/** A reader that has gone, as `head` does, is no fault. */
function write(stream: NodeJS.WriteStream, text: string): void {
  if (stream.listenerCount("error") === 0) stream.on("error", () => {});
  stream.write(`${text}\n`);
}

/** Writes a result to stdout. A pipe gets it exactly. */
export function print(text: string): void {
  write(process.stdout, process.stdout.isTTY ? printable(text) : text);
}

/** The same JSON, with no character that a line reader or a terminal would act on. */
export function inert(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function printJson(value: unknown, indent?: number): void {
  print(inert(JSON.stringify(value, undefined, indent)));
}

/** Writes progress or a notice to stderr. */
export function tell(text: string): void {
  write(process.stderr, printable(text));
}

export function wantsColour(): boolean {
  return process.stdout.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}
