import type { Queue } from "../../host/async.ts";
import { unlessAborted } from "../../host/async.ts";
import type { Files } from "../../host/files.ts";
import type { Places } from "../../host/places.ts";
import { createProcesses, type Processes } from "../../host/process/processes.ts";
import { factDraft } from "../../log/entries.ts";
import type { PromptPart } from "../../log/facts.ts";
import type { SessionLog, SessionStore } from "../../log/store.ts";
import type { AskUser, Inquiry, InquiryAnswer } from "../../loop/ask.ts";
import type { Approve } from "../../loop/guard.ts";
import type { Journal } from "../../loop/journal.ts";
import type { Intent, Tool } from "../../loop/tool.ts";
import { keysOf } from "../../mcp/config.ts";
import type { Provider } from "../../model/provider.ts";
import { memoryTool } from "../../sources/memory/tool.ts";
import { messageOf } from "../../text/strings.ts";
import { fetchTool } from "../../tools/fetch/fetch.ts";
import { noteTool } from "../../tools/note.ts";
import { recallTool } from "../../tools/recall.ts";
import { workspaceTools } from "../../tools/workspace-tools.ts";
import type { WorkspaceHistory } from "../history/history.ts";
import { workspaceHistory } from "../history/history.ts";
import type { SessionHooks, SessionOrigin } from "../hooks/session-hooks.ts";
import { sessionHooks } from "../hooks/session-hooks.ts";
import { endFact, goneDrafts } from "../prompt/process-ends.ts";
import type { RefusedCall } from "../prompt/refusals.ts";
import { createSafety, type Safety } from "../safety/safety.ts";
import { createTextFilter, type TextFilter, withoutKeys } from "../safety/text-filter.ts";
import { docsFolder, patchFolder } from "../settings/places.ts";
import type { TurnTerms } from "../terms/turn-terms.ts";
import { withTerms } from "../terms/turn-terms.ts";
import { type EventBus, withEvents } from "./events.ts";
import { type SessionMemory, sessionMemory } from "./memory.ts";
import type { ModelChoice } from "./model-choice.ts";
import type { Profile } from "./profile.ts";
import type { Resources } from "./resources.ts";
import { createWarmer, type Warmer } from "./warmer.ts";

export type RuntimeParts = {
  places: Places;
  store: SessionStore;
  log: SessionLog;
  journal: Journal;
  events: EventBus;
  /** `/reload` replaces these. */
  resources: Resources;
  /** The project layer of a new log. One that is resumed has it in its saved prompt. */
  project: PromptPart | undefined;
  files: Files;
  origin: SessionOrigin;
  /** The variables that SessionStart hooks have set for commands. Subagents share them. */
  exported: Record<string, string>;
  /** The program's own tools. One replaces a built-in tool of the same name. */
  customTools: readonly Tool[];
  /** False if the workspace is not to be copied into the history. What file tools change is recorded all the same. */
  keepsHistory: boolean;
  /** Questions of every kind, from subagents too, reach the user one at a time. */
  questions: Queue;
  /** These four are read at each use, since the user may change them while a turn runs. */
  profile(): Profile;
  approve(): Approve | undefined;
  ask(): AskUser | undefined;
  summariser(): Promise<Provider | undefined>;
  /** Another model by its full name. The session keeps it, and closes it. */
  otherModel(name: string): Promise<ModelChoice>;
};

/** What runs prompts on one log. A session has one, and so has each of its subagents. */
export type Runtime = RuntimeParts & {
  /** `places` with no model key in the environment, for child processes. */
  childPlaces: Places;
  /** The same, with the variables that settings and hooks add for commands. */
  commandPlaces: Places;
  hooks: SessionHooks;
  /** `profile` includes these. */
  terms: TurnTerms | undefined;
  /** The calls of this turn that were refused, those of its subagents too. */
  refused: RefusedCall[];
  processes: Processes;
  filter: TextFilter;
  memory: SessionMemory;
  safety: Safety;
  warmer: Warmer;
  history: WorkspaceHistory;
  tools(): Tool[];
  /** Waits for its turn among the questions, and never rejects. */
  askUser: AskUser;
  /** Ends its processes and its sandbox, and frees the log. Whoever opened the resources and the model closes those. */
  close(next?: SessionOrigin): Promise<void>;
};

/** `extraTools` are the built-in tools that need the runtime itself. */
export function openRuntime(parts: RuntimeParts, extraTools?: (runtime: Runtime) => Tool[]): Runtime {
  const { places, store, log, events, files, customTools } = parts;
  const profile = (): Profile => withTerms(parts.profile(), runtime.terms);
  const journal = withEvents(parts.journal, events.emit, () => profile().model.model);
  const childPlaces = withoutKeys(places);
  const commandPlaces: Places = {
    ...childPlaces,
    // A reload may change the variables.
    get env(): Places["env"] {
      return { ...childPlaces.env, ...runtime.resources.others.env, ...parts.exported };
    },
  };
  const processes = createProcesses((end) => {
    try {
      journal.append(endFact(end, filter));
    } catch (error) {
      events.warn(`Background process ${end.id} has ended. ${messageOf(error)}`);
    }
  });
  const memory = sessionMemory(places, parts.resources, events);
  const hooks = sessionHooks(() => runtime, { commandPlaces, exported: parts.exported, events });
  const safety = createSafety({
    places: childPlaces,
    policy: () => profile().permissions,
    approve: parts.approve,
    questions: parts.questions,
    readable: () => [...runtime.resources.sources.readable, docsFolder(), patchFolder(places, log.header.id)],
    unheld: () => history.unheld(),
    onNotice: events.warn,
    onQuestion: ({ title }) => hooks.notify("permission_prompt", `weft needs your permission: ${title}`),
    onHostDecision: (decision) => journal.append(factDraft({ kind: "decision", decision })),
  });
  const warmer = createWarmer({ store, sessionId: log.header.id, profile });
  const history = workspaceHistory(() => runtime);
  let builtIn: { patch: boolean; tools: Tool[] } | undefined;

  function builtInTools(patch: boolean): Tool[] {
    const { wrap, withheldIn } = safety;
    const ignores = (path: string): string | undefined => runtime.resources.ignores(path);
    return [
      ...workspaceTools({ places: commandPlaces, files, processes, wrap, withheldIn, ignores, patch }),
      fetchTool({ env: places.env, admit: safety.admit }),
      recallTool({ log, store, workspace: places.workspace }),
      noteTool(),
      memoryTool(memory),
      ...(extraTools?.(runtime) ?? []),
    ].filter(({ name }) => !customTools.some((custom) => custom.name === name));
  }

  function tools(): Tool[] {
    const { model, tools: offered, offers } = profile();
    const { extensions, mcp } = runtime.resources;
    const patch = model.model.prefersPatch === true;
    if (builtIn?.patch !== patch) builtIn = { patch, tools: builtInTools(patch) };
    const own = builtIn.tools.filter(
      ({ name }) => offered.includes(name) && !extensions.tools.some((tool) => tool.name === name),
    );
    const all = [...own, ...customTools, ...extensions.tools, ...(mcp?.tools() ?? [])];
    return offers ? all.filter(({ name }) => offers(name)).map((tool) => narrowed(tool, offers)) : all;
  }

  async function askUser(inquiry: Inquiry, signal: AbortSignal): Promise<InquiryAnswer> {
    const ask = parts.ask();
    if (!ask) return "unanswered";
    hooks.notify("elicitation_dialog", inquiry.title);
    const inTurn = (): Promise<InquiryAnswer> => unlessAborted(signal, () => ask(inquiry, signal));
    return unlessAborted(signal, () => parts.questions(inTurn)).catch((error: unknown) => {
      if (!signal.aborted) events.warn(`A question could not be shown: ${messageOf(error)}`);
      return "unanswered";
    });
  }

  async function close(next?: SessionOrigin): Promise<void> {
    try {
      if (journal.view.openCalls.length === 0) for (const draft of goneDrafts(processes)) journal.append(draft);
    } catch (error) {
      events.warn(messageOf(error));
    }
    await Promise.all([warmer.close(), processes.close()]);
    await hooks.close(next).catch((error: unknown) => events.warn(messageOf(error)));
    await Promise.allSettled([safety.close(), memory.close(), history.close()]);
    log.close();
  }

  function keysInUse(): string[] {
    const { mcpConfig, others } = runtime.resources;
    return [...profile().model.keys, ...mcpConfig.servers.flatMap(keysOf), ...others.keys];
  }

  const filter = createTextFilter(places, keysInUse, events.warn);
  const runtime: Runtime = {
    ...parts,
    journal,
    childPlaces,
    profile,
    terms: undefined,
    refused: [],
    commandPlaces,
    hooks,
    processes,
    filter,
    memory,
    safety,
    warmer,
    history,
    tools,
    askUser,
    close,
  };
  return runtime;
}

/** The `mcp` tool calls others, and must not reach one that is not offered. */
function narrowed(tool: Tool, offers: (name: string) => boolean): Tool {
  return {
    ...tool,
    describe(args: unknown): Intent {
      const intent = tool.describe(args);
      if (intent.name && !offers(intent.name)) throw new Error(`${intent.name} is not one of this agent's tools.`);
      return intent;
    },
  };
}
