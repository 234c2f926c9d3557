import { join, relative } from "node:path";
import { pathFrom, slashed } from "../../host/paths.ts";
import type { SessionLog } from "../../log/store.ts";
import { openJournal } from "../../loop/journal.ts";
import type { Permissions } from "../../permissions/policy.ts";
import { SYSTEM_FLAG } from "../prompt/layers.ts";
import { openApprovals } from "../safety/approvals.ts";
import { openBroadcast } from "../session/broadcast.ts";
import type { Resources } from "../session/resources.ts";
import { LiveSession } from "../session/session.ts";
import type { HostOptions } from "../settings/options.ts";

const MAX_STEPS = 100;
const READING_TOOLS = ["read", "search", "bash", "recall"];
const WRITING_TOOLS = [...READING_TOOLS, "write", "edit", "apply_patch"];

const BRIEF =
  "You are a subagent. Another agent gave you this task, and reads only your last message; nobody can answer questions. End with a report of at most 300 words: the result first, then what is unsure or not done. Back each claim about code with path:line `a few exact words from that line`.";
const IN_A_COPY =
  "This workspace is your own copy, without the files that git ignores. Your changes go back as a patch, so do not commit.";

/**
 * A session that borrows its parent's model, servers and extensions, and has no `delegate` of its own. It is read-only,
 * unless it is given a `copy` of the workspace to change.
 */
export class Subagent extends LiveSession {
  readonly #parent: LiveSession;
  readonly #copy: string | undefined;
  /** "Always" answers are kept by workspace, so a copy would have none. */
  readonly #approved: string[];

  constructor(parent: LiveSession, log: SessionLog, copy: string | undefined) {
    super({
      options: optionsFor(parent, copy),
      places: { ...parent.places, workspace: copy ?? parent.places.workspace },
      store: parent.store,
      log,
      journal: openJournal(log),
      choice: parent.choice.provider ? { ...parent.choice, owned: false } : parent.choice,
      resources: borrowed(parent, copy),
      events: openBroadcast(),
      project: parent.view.prompt?.saved.parts.find(({ layer }) => layer === "project"),
      sibling: parent.sibling,
      onClose(): void {},
    });
    this.#parent = parent;
    this.#copy = copy;
    this.#approved = copy ? openApprovals(parent.places, (text) => parent.warn(text)).list() : [];
    const { thinking } = parent.view.tally;
    if (thinking) this.useThinking(thinking);
  }

  /** The parent's as it is at this moment, and never looser. */
  override get policy(): Permissions {
    const { policy, places } = this.#parent;
    const copy = this.#copy;
    if (copy === undefined) return { ...policy, readOnly: true };
    // A rule that names the workspace by its full path must hold in the copy too.
    const names = [places.workspace, join("~", relative(places.userHome, places.workspace))].map(slashed);
    const withCopies = (rules: readonly string[]): string[] =>
      rules.flatMap((rule) => [...new Set([rule, ...names.map((name) => rule.split(name).join(slashed(copy)))])]);
    const { allow, ask, deny } = policy.rules;
    return { ...policy, rules: { allow: [...allow, ...this.#approved], ask: withCopies(ask), deny: withCopies(deny) } };
  }
}

function optionsFor(parent: LiveSession, copy: string | undefined): HostOptions {
  const { options, view } = parent;
  // After a resume, what a flag once set is only in the saved prompt.
  const saved = (source: string): string | undefined =>
    (view.pendingPrompt ?? view.prompt)?.saved.parts.find((part) => part.source === source)?.text;
  const tools = copy ? WRITING_TOOLS : READING_TOOLS;
  return {
    ...options,
    systemPrompt: saved(SYSTEM_FLAG),
    appendSystemPrompt: saved("--append-system"),
    instructions: [saved("--instructions"), BRIEF, copy && IN_A_COPY].filter(Boolean).join("\n"),
    examples: undefined,
    files: copy ? undefined : options.files,
    builtInTools: tools.filter((name) => options.builtInTools?.includes(name) ?? true),
    maxSteps: Math.min(options.maxSteps ?? MAX_STEPS, MAX_STEPS),
  };
}

/** The parent's resources, which the child must not close, and which know files by their paths in the parent's folder. */
function borrowed({ resources, places }: LiveSession, copy: string | undefined): Resources {
  const { settings, ignores, sources, extensions, mcp } = resources;
  function original(path: string): string {
    const inside = pathFrom(copy ?? places.workspace, path);
    return inside === undefined ? path : join(places.workspace, inside);
  }
  const close = async (): Promise<void> => {};
  return {
    ...resources,
    settings: { ...settings, embedding: undefined },
    ignores: (path) => ignores(original(path)),
    sources: { ...sources, rulesFor: (paths, loaded) => sources.rulesFor(paths.map(original), loaded) },
    extensions: { ...extensions, beforeTurn: async () => [], close },
    mcp: mcp && { ...mcp, ready: close, close },
  };
}
