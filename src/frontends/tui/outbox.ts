import type { Outcome } from "../../app/commands/command.ts";
import { type Input, wordsIn } from "../../app/prompt/input.ts";
import { oneLine } from "../../text/strings.ts";
import { clean, clip } from "./draw/lines.ts";
import type { Theme } from "./draw/theme.ts";
import { hint } from "./input/keys.ts";

/** A prompt: as it was `typed`, with its pastes folded, and as it is sent. */
export type PendingPrompt = NonNullable<Outcome["send"]> & { typed: string; attached: string[] };

const MOST_LISTED = 4;

/** What the user has written and the model has not yet been given. */
export class Outbox {
  /** Each waits for the work before it to end. A string is a typed line that has not been parsed yet. */
  readonly queued: (PendingPrompt | string)[] = [];
  /** Handed to the session, which gives them to the model at its next step. */
  steering: PendingPrompt[] = [];
  /** Commands that were given during a turn, and wait for its end. */
  readonly commands = new Set<string>();
  /** The prompt that is starting a turn. */
  starting: PendingPrompt | undefined;

  /** Removes and returns the waiting message that has just entered the context. `starting` always enters first. */
  delivered(words: string): PendingPrompt | undefined {
    const message = this.starting ?? this.steering.find((sent) => wordsIn(sent.input) === words);
    this.steering = this.steering.filter((other) => other !== message);
    this.starting = undefined;
    return message;
  }

  /** Puts the steering that the session gave back at the head of the queue. */
  requeue(inputs: readonly Input[]): void {
    const sent = this.steering.splice(0);
    // An answer that was typed into a dialog steers too, and has not come through here.
    this.queued.unshift(...inputs.map((given) => sent.find(({ input }) => input === given) ?? wordsIn(given)));
  }

  takeQueued(): string[] {
    return this.queued.splice(0).map(typedOf);
  }

  lines(width: number, theme: Theme): string[] {
    const rows = [
      ...this.steering.map((message) => ["steer", message.typed]),
      ...[...this.commands].map((line) => ["after", line]),
      ...this.queued.map((message) => ["queue", typedOf(message)]),
    ];
    if (rows.length === 0) return [];
    const more = rows.length > MOST_LISTED ? `${rows.length - MOST_LISTED} more · ` : "";
    return [
      ...rows
        .slice(0, MOST_LISTED)
        .map(([kind, text = ""]) =>
          clip(theme.fg("dim", `  ${kind}  `) + theme.fg("muted", clean(oneLine(text, width))), width),
        ),
      ...(rows.length > this.commands.size
        ? [theme.fg("dim", `  ${more}${hint("app.message.dequeue", "takes them back")}`)]
        : []),
    ];
  }
}

function typedOf(message: PendingPrompt | string): string {
  return typeof message === "string" ? message : message.typed;
}
