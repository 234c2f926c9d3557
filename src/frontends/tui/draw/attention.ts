import { basename } from "node:path";
import type { LiveSession } from "../../../app/session/session.ts";
import type { Stop } from "../../../log/facts.ts";
import { printable } from "../../../text/printable.ts";
import { oneLine } from "../../../text/strings.ts";
import type { Screen } from "../screen.ts";

const LONG_TURN_SECONDS = 20;
/** How long a question waits before a notification is sent. A user who answers sooner was watching. */
const UNANSWERED_MS = 3000;

/** How a user who looks elsewhere learns of the session: by the terminal's title, and by notifications. */
export class Attention {
  readonly #screen: Screen;
  readonly #session: () => LiveSession;
  #questions = 0;
  /** How long the turns since weft was last idle took, and how the last one ended. */
  #worked: { ms: number; reason: Stop["reason"] } | undefined;

  constructor(screen: Screen, session: () => LiveSession) {
    this.#screen = screen;
    this.#session = session;
  }

  /** The state comes first, since a tab shows only the start. */
  title(working: boolean): string | undefined {
    if (this.#session().runtime.resources.settings.terminalTitle === false) return undefined;
    const state = this.#questions > 0 ? "Needs you · " : working ? "Working · " : "";
    return `${state}${this.#label()}`;
  }

  /** Waits for the user's answer, and calls them if it does not come. */
  async whileAsking<T>(answer: Promise<T>): Promise<T> {
    this.#questions++;
    const timer = setTimeout(() => this.#notify("needs you"), UNANSWERED_MS);
    try {
      return await answer;
    } finally {
      clearTimeout(timer);
      this.#questions--;
    }
  }

  turnEnded(elapsedMs: number, reason: Stop["reason"]): void {
    // Whoever stopped the turn is at the keyboard.
    this.#worked = reason === "cancelled" ? undefined : { ms: (this.#worked?.ms ?? 0) + elapsedMs, reason };
  }

  /** Nothing is running or queued any more. */
  idle(): void {
    const { notifyAfterSeconds = LONG_TURN_SECONDS } = this.#session().runtime.resources.settings;
    if (this.#worked && this.#worked.ms >= notifyAfterSeconds * 1000)
      this.#notify(this.#worked.reason === "answered" ? "has finished" : "has stopped short");
    this.#worked = undefined;
  }

  #label(): string {
    const { view, runtime } = this.#session();
    return `weft · ${oneLine(printable(view.tally.name ?? basename(runtime.places.workspace)), 60)}`;
  }

  /** OSC 9 is a desktop notification in the terminals that know it. The bell is for the others, and for tmux. */
  #notify(what: string): void {
    if (this.#session().runtime.resources.settings.notifications === false) return;
    this.#screen.terminal.write(`\x1b]9;${this.#label()} ${what}\x07\x07`);
  }
}
