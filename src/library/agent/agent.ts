import { type CustomTool, PROGRAM, toTool } from "../../app/extensions/tool.ts";
import type { Input } from "../../app/prompt/input.ts";
import type { PromptOptions } from "../../app/prompt/prepare.ts";
import { createHost, type SessionOptions } from "../../app/session/host.ts";
import { warnOfUntrusted } from "../../app/session/resources.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { AgentOptions } from "../../app/settings/options.ts";
import { storeBehind } from "../../host/sessions/handle.ts";
import type { Rebuild } from "../../log/facts.ts";
import type { SessionSummary } from "../../log/store.ts";
import { type Event, isPublic } from "../../loop/events.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Explanation } from "../../report/explain.ts";
import { checkAgentOptions, checkInput, checkPromptOptions, checkSessionOptions } from "./checks.ts";
import { type Run, startRun } from "./run.ts";

export { fileStore, type Store } from "../../host/sessions/handle.ts";

export type Agent = {
  /** Opens a session: a new one, unless `which` names another. */
  session(which?: SessionOptions): Promise<Session>;
  /** The workspace's saved sessions, or those of `all` folders, newest first. */
  sessions(which?: { all?: boolean }): SessionSummary[];
  /** Closes every session that is open. */
  close(): Promise<void>;
};

export type Session = {
  readonly id: string;
  /** Where it is saved, from its first message on. Undefined when it is kept in memory. */
  readonly file: string | undefined;
  /** Starts a turn, after any that came before. It rejects only for a mistake of the caller's: see `Result.stop`. */
  prompt<T = unknown>(input: Input, options?: PromptOptions<T>): Run<T>;
  /** Gives the model a message at its next step. When no turn is running, it goes ahead of the next prompt. */
  steer(input: Input): void;
  /** Stops what is running and what is waiting, and keeps what was done. It resolves once they have stopped. */
  abort(): Promise<void>;
  /** Makes a checkpoint now. Undefined if there is nothing to compact, or it was cancelled. */
  compact(focus?: string): Promise<Rebuild | undefined>;
  /** A new session that starts as a copy of this one. */
  fork(): Promise<Session>;
  /** What the next request would hold, token by token. */
  context(): Promise<Explanation>;
  /** Calls `listener` with each notice, starting with any that are waiting. Returns a function that unsubscribes. */
  onNotice(listener: (notice: Extract<Event, { type: "notice" }>) => void): () => void;
  /** Stops any turn, ends every process and connection, and frees the session's file. */
  close(): Promise<void>;
};

/** Throws a `UsageError` for a wrong option. Nothing is started until a session is opened. */
export function createAgent(options: AgentOptions = {}): Agent {
  checkAgentOptions(options);
  checkTools(options.tools ?? []);
  const agent = createHost({ ...options, store: options.store && storeBehind(options.store) });
  return {
    async session(which: SessionOptions = {}): Promise<Session> {
      checkSessionOptions(which);
      const session = await agent.session(which);
      if (options.trust === undefined) warnOfUntrusted(session.runtime, "The option trust: true takes them up.");
      return publicSession(session);
    },
    sessions: (which) => agent.sessions(which),
    close: () => agent.close(),
  };
}

/** Returns its argument. It is there so that the schema types the arguments of `run`. */
export function defineTool<Args>(tool: CustomTool<Args>): CustomTool<Args> {
  return tool;
}

function checkTools(tools: readonly CustomTool[]): void {
  const names = new Set<string>();
  for (const tool of tools) {
    const { name } = toTool(tool, PROGRAM);
    if (names.has(name)) throw new UsageError(`createAgent: two tools are named ${name}. Rename one`);
    names.add(name);
  }
}

function publicSession(session: LiveSession): Session {
  function prompt<T>(input: Input, options?: PromptOptions<T>): Run<T>;
  function prompt(input: Input, options: PromptOptions = {}): Run {
    return startRun(async (emit, left) => {
      checkInput(input);
      checkPromptOptions(options);
      const stop = options.signal ? AbortSignal.any([left, options.signal]) : left;
      return session.send(input, { ...options, signal: stop }, (event) => isPublic(event) && emit(event));
    });
  }

  return {
    id: session.id,
    file: session.log.file,
    prompt,
    steer(input: Input): void {
      checkInput(input);
      session.steer(input);
    },
    abort: () => session.abort(),
    compact: (focus) => session.compact(focus),
    fork: async () => publicSession(await session.fork()),
    context: () => session.context(),
    onNotice(listener: Parameters<Session["onNotice"]>[0]): () => void {
      if (typeof listener !== "function") throw new UsageError("onNotice takes a function");
      return session.runtime.events.subscribe((event) => event.type === "notice" && listener(event));
    },
    close: () => session.close(),
  };
}
