import { randomUUID } from "node:crypto";
import { roomForResults } from "../../context/budget.ts";
import { diskFiles } from "../../host/files.ts";
import type { ShellMessage } from "../../log/entries.ts";
import { closeInterruptedCalls } from "../../loop/run-tools.ts";
import { textOf } from "../../model/messages.ts";
import { runShellRequest } from "../../tools/shell/requests.ts";
import type { LiveSession } from "../session/session.ts";

const TIMEOUT_SECONDS = 24 * 3600;

/**
 * `!command`. The user typed it, so it is neither judged nor sandboxed. The model sees it and its output at the next
 * prompt, unless it is `hidden`. It waits for a turn that is running, and `Session.abort` stops it.
 */
export function runShell(
  session: LiveSession,
  command: string,
  { hidden, onOutput }: { hidden: boolean; onOutput(text: string): void },
): Promise<ShellMessage> {
  return session.exclusive(async (signal) => {
    const { journal, admission, processes, log } = session;
    closeInterruptedCalls({ journal, now: Date.now, emit: (event) => session.emit(event) });
    const callId = randomUUID().slice(0, 8);
    const { content, details } = await runShellRequest(
      { action: "run", command, timeout: TIMEOUT_SECONDS, unsandboxed: true },
      {
        places: session.placesForChildren,
        files: diskFiles,
        processes,
        wrap: async (launch) => launch,
        ignores: () => false,
      },
      {
        callId,
        signal,
        tally: journal.view.tally,
        roomTokens: Math.max(500, roomForResults(journal.view, session.setup)),
        blobs: log.blobs,
        onOutput: (text) => onOutput(admission.scrub(text)),
      },
    );
    const output = typeof content === "string" ? content : textOf(content);
    const message: ShellMessage = {
      role: "bashExecution",
      command: admission.scrub(command),
      output: hidden ? admission.scrub(output) : admission.admit(output, command),
      exitCode: details?.exitCode ?? undefined,
      cancelled: signal.aborted,
      truncated: details?.fullOutput !== undefined,
      ...(details?.fullOutput ? { whole: { id: callId, blob: details.fullOutput } } : {}),
      excludeFromContext: hidden,
      timestamp: Date.now(),
    };
    journal.append({ type: "message", message });
    return message;
  });
}
