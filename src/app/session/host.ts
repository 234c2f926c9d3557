import { existsSync } from "node:fs";
import { skippedPart } from "../../context/prompt.ts";
import type { Places } from "../../host/places.ts";
import { memoryStore } from "../../host/sessions/memory.ts";
import { fileStore } from "../../host/sessions/store.ts";
import type { PromptPart } from "../../log/facts.ts";
import type { SessionLog, SessionStore, SessionSummary } from "../../log/store.ts";
import { openJournal } from "../../loop/journal.ts";
import { UsageError } from "../../parse/parse.ts";
import { forkSession, openSession, peekSession } from "../archive/open.ts";
import type { SessionOrigin } from "../hooks/session-hooks.ts";
import { loadAddedFolders, saveAddedFolders } from "../safety/added-folders.ts";
import { withoutKeys } from "../safety/text-filter.ts";
import { idleDenials } from "../settings/one-run.ts";
import type { HostOptions } from "../settings/options.ts";
import { folderToAdd, placesOf } from "../settings/places.ts";
import { createEventBus } from "./events.ts";
import { closeModel, selectModel } from "./model-choice.ts";
import { BUILT_IN_TOOLS } from "./profile.ts";
import { readOnlyEnded, wasReadOnly } from "./read-only.ts";
import { type Config, closeResources, loadConfig, loadResources } from "./resources.ts";
import { LiveSession } from "./session.ts";

/** With none of these, a session is new. An id may be shortened, and a file's path serves as one. */
export type SessionOptions = {
  /** The session to go on with. `true` is the workspace's newest, or a new one if it has none. */
  resume?: string | true;
  /** The session to copy, and go on from. */
  fork?: string;
  /** False keeps whatever happens out of the store. */
  save?: boolean;
};

/** For a session that starts anew although `resume` was true. The folder may have been renamed or copied. */
export const NOTHING_TO_CONTINUE =
  "This folder has no session to go on with, so this is a new one. weft sessions --all lists other folders', for --session ID.";

/** Opens sessions with one set of options. The library's `Agent` is this, narrowed and with its arguments checked. */
export type SessionHost = {
  readonly places: Places;
  readonly store: SessionStore;
  session(which?: SessionOptions): Promise<LiveSession>;
  /** The workspace's saved sessions, or those of `all` folders, newest first. */
  sessions(which?: { all?: boolean }): SessionSummary[];
  /** Closes every session that is open. */
  close(): Promise<void>;
};

/** Nothing is read or started until a session is opened. */
export function createHost(given: HostOptions = {}): SessionHost {
  const places = placesOf(given);
  // As on any command line, a relative path starts at the process's folder.
  const more = given.additionalDirectories?.map((path) => folderToAdd(path, { ...places, workspace: "." }));
  const agentOptions = { ...given, additionalDirectories: more };
  const store = agentOptions.store ?? fileStore(places.weftHome);
  const open = new Set<LiveSession>();

  async function start(
    home: SessionStore,
    log: SessionLog,
    options: HostOptions,
    origin: SessionOrigin,
  ): Promise<LiveSession> {
    const here = options.workspace === agentOptions.workspace ? places : placesOf(options);
    const events = createEventBus();
    const undo: (() => unknown)[] = [() => log.close()];
    try {
      const config = await loadConfig(here, options);
      const journal = openJournal(log);
      const project = journal.view.prompt ? undefined : projectPart(here, options, config);
      const choice = await selectModel(here, config.settings, options, journal.view.tally.model);
      undo.push(() => closeModel(choice));
      for (const warning of [...log.warnings, ...choice.warnings]) events.warn(warning);
      if (!options.readOnly && wasReadOnly(journal.view)) events.warn(readOnlyEnded(journal.view));
      const resources = await loadResources(here, options, config, choice.model.contextWindow, events.warn);
      undo.push(() => closeResources(resources));
      const session: LiveSession = new LiveSession({
        options: home === store ? options : { ...options, history: false },
        places: here,
        store: home,
        log,
        journal,
        choice,
        resources,
        events,
        origin,
        project: undefined,
        open: (...other) => start(home, ...other),
        onClose: () => open.delete(session),
      });
      // The tools' schemas are made while git is still at work.
      session.runtime.tools();
      session.runtime.project = await project;
      const thinking = options.thinking ?? journal.view.tally.thinking ?? config.settings.defaultThinkingLevel;
      const saved = origin === "resume" ? loadAddedFolders(session.runtime) : [];
      const addedFolders = [...new Set([...saved, ...(options.addedFolders ?? [])])];
      if (options.addedFolders?.length) saveAddedFolders(session.runtime, addedFolders);
      session.configure({ thinking, plan: options.plan, addedFolders });
      if (options.deny?.length) {
        const tools = [...BUILT_IN_TOOLS, "ask", ...session.runtime.tools().map(({ name }) => name)];
        for (const warning of idleDenials(options.deny, tools)) events.warn(warning);
      }
      open.add(session);
      return session;
    } catch (error) {
      await Promise.allSettled(undo.map(async (step) => step()));
      throw error;
    }
  }

  return {
    places,
    store,
    async session({ resume, fork, save = true }: SessionOptions = {}): Promise<LiveSession> {
      if (resume && fork) throw new UsageError("A session is either resumed or forked. Ask for one of the two");
      const home = save ? store : memoryStore();
      const ref = resume === true ? store.latest(places.workspace) : (resume ?? fork);
      if (ref === undefined) return start(home, home.create(places.workspace), agentOptions, "startup");
      if (save && fork) return start(store, await forkSession(store, places, fork), agentOptions, "fork");
      const log = await (save ? openSession : peekSession)(store, places, ref);
      // One of the user's own sessions resumes in its original folder. A file from elsewhere may not choose the folder.
      const { cwd } = log.header;
      const moves =
        !agentOptions.workspace &&
        cwd !== places.workspace &&
        existsSync(cwd) &&
        store.list(cwd).some(({ file }) => file === log.file);
      const session = await start(home, log, moves ? { ...agentOptions, workspace: cwd } : agentOptions, "resume");
      if (moves && !agentOptions.offline)
        session.runtime.events.warn(`This session belongs to ${cwd}, and goes on there. Pass --workspace to move it.`);
      return session;
    },
    sessions: ({ all = false } = {}) => store.list(all ? undefined : places.workspace),
    async close(): Promise<void> {
      await Promise.all([...open].map((session) => session.close()));
    },
  };
}

/** It is started early, so that git works while the rest is read. */
async function projectPart(
  places: Places,
  options: HostOptions,
  { settings, ignores }: Config,
): Promise<PromptPart | undefined> {
  if (options.prependWorkspaceInstructions === false) return undefined;
  if (settings.projectContext !== false)
    return (await import("../../sources/project/project.ts")).detectProject(withoutKeys(places), ignores);
  return skippedPart("project", "project", "turned off by the projectContext setting");
}
