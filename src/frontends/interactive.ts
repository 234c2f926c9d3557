import { isatty } from "node:tty";
import { UsageError } from "../parse/parse.ts";
import type { Arguments } from "./arguments.ts";

/** `weft` with no `-p`: a conversation, in the terminal if there is one. Returns the exit status. */
export async function runInteractive(args: Arguments): Promise<number> {
  for (const flag of ["output", "schema", "prefill", "untrusted-input"] as const)
    if (args.flags.has(flag)) throw new UsageError(`--${flag} is for one task. Add -p`);
  return isatty(0) && isatty(1) && process.env.TERM !== "dumb"
    ? (await import("./tui/run.ts")).runTerminal(args)
    : (await import("./plain/run.ts")).runPlain(args);
}
