import { join } from "node:path";
import { makeTokenFolder } from "../../host/oauth/auth-file.ts";
import { packageRoot } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { ShellWrapper } from "../../host/process/shell-wrapper.ts";
import { gitSettings } from "../../host/sandbox/files.ts";
import { discardedNote, explainFailure, JOBS_ENDED, OWN_PROCESSES, seemsToFail } from "../../host/sandbox/hints.ts";
import { Sandbox, type SandboxRules } from "../../host/sandbox/sandbox.ts";
import type { Decision } from "../../log/facts.ts";
import { decideHost, guardSettings, hostLabel } from "../../permissions/decide.ts";
import { isWithin, SETTINGS } from "../../permissions/paths.ts";
import type { PolicyContext, Ruling } from "../../permissions/policy.ts";
import { plainPath, type Rule } from "../../permissions/rules.ts";
import { looksAtProcesses, repositoryNames, testsOrBuilds } from "../../permissions/sandbox-needs.ts";
import { analyse, type SimpleCommand } from "../../permissions/shell/analyse.ts";

export type GuardDecision = Omit<Decision, "callId">;

type Options = {
  places: Places;
  context(): PolicyContext;
  /** Turns a ruling on a host into a decision, asking the user if need be. */
  decideOnHost(ruling: Ruling, host: string, signal: AbortSignal): Promise<GuardDecision>;
  onNotice(text: string): void;
};

export type Confinement = Pick<Sandbox, "temp" | "tmp"> & { wrap: ShellWrapper; close(): Promise<void> };

/** Starts a session's sandbox and holds its commands to the policy. Undefined, after a notice, if it cannot start. */
export async function startConfinement(options: Options): Promise<Confinement | undefined> {
  const { places, context, decideOnHost, onNotice } = options;
  /** The refusals during each running command. The proxy cannot tell which command connected, so all are told. */
  const running = new Set<Set<string>>();
  /** An answer lasts until the next command ends, since one command opens many connections. */
  const answers = new Map<string, { outcome: Promise<GuardDecision>; settled: boolean }>();
  let idle = new AbortController();

  async function filter(host: string, port: number): Promise<string | undefined> {
    if (running.size === 0) return "No command is running.";
    const label = hostLabel(host, port);
    const answer = answers.get(label) ?? {
      outcome: decideOnHost(decideHost(host, port, context()), label, idle.signal),
      settled: false,
    };
    answers.set(label, answer);
    const { verdict, reason } = await answer.outcome;
    answer.settled = true;
    if (verdict === "allowed") return undefined;
    for (const refusals of running) refusals.add(`The sandbox blocked a connection to ${label}. ${reason}`);
    return reason;
  }

  function limits(parts: SimpleCommand[], background: boolean): SandboxRules {
    const now = context();
    const { workspace, weftHome } = now;
    const hostRules = now.rules.allow.flatMap(({ name, pattern }) => (name === "host" && pattern ? [pattern] : []));
    const writable = now.writable();
    // Unless a writable folder overlaps it, the weft home is read-only anyway, but for the caches that it holds.
    const overlaps = [workspace, ...writable].some((path) => isWithin(weftHome, path) || isWithin(path, weftHome));
    const ownHome = overlaps && !isWithin(workspace, `${weftHome}/`) ? [weftHome] : [];
    return {
      readOnly: now.readOnly,
      builds: testsOrBuilds(parts),
      writable,
      guarded: [
        ...guardedSettings(now).map((name) => `${workspace}/${name}`),
        ...settingsInAddedFolders(now),
        ...now.addedFolders().flatMap(gitSettings),
        ...ownHome,
        ...plainPaths(now.rules.deny, "edit", now),
      ],
      unreadable: [...now.credentials(), ...plainPaths(now.rules.deny, "read", now)],
      newRepositories: repositoryNames(parts).map((name) => now.locate(name).real),
      allowedHosts: [...now.allowedHosts, ...hostRules],
      allowTrustd: now.allowTrustd === true,
      background,
    };
  }

  makeTokenFolder(places);
  const sandbox = await Sandbox.start({ places, shims: join(packageRoot(), "shims"), filter }, limits([], false));
  if (!(sandbox instanceof Sandbox)) {
    const meanwhile =
      context().approval === "never"
        ? "With --approval never, commands run unconfined"
        : "Until then, a command that could change anything needs your yes";
    onNotice(`The sandbox cannot start: ${sandbox.message}. ${sandbox.remedy}. ${meanwhile}.`);
    return undefined;
  }

  const wrap: ShellWrapper = async (launch, { command, background }) => {
    const { parts, startsJob } = analyse(command);
    const given = limits(parts, background);
    const confined = await sandbox.confine(launch, given);
    const refusals = new Set<string>();
    running.add(refusals);

    function finish(exitCode: number | null, output: string): string | undefined {
      running.delete(refusals);
      for (const [label, { settled }] of answers) if (settled || running.size === 0) answers.delete(label);
      if (running.size === 0) {
        idle.abort();
        idle = new AbortController();
      }
      const { appeared, discarded } = confined.release();
      if (appeared.length > 0) {
        onNotice(
          `${appeared.join(", ")} appeared while a command ran, and can make code run later. Check what is in it.`,
        );
      }
      const unexplained = refusals.size === 0 && seemsToFail(exitCode, output);
      const settings = (): string[] => [...settingsInAddedFolders(context()), ...guardedSettings(context())];
      const notes = [
        launch.finish?.(exitCode, output),
        ...[...refusals].slice(0, 5),
        unexplained && explainFailure(output, { ...given, temp, tmp, settings: settings() }),
        discarded.length > 0 && discardedNote(discarded),
        process.platform === "linux" && !background && processNote(parts, startsJob === true),
      ];
      return notes.filter(Boolean).join("\n") || undefined;
    }
    return { ...confined.launch, toBackground: confined.toBackground, finish };
  };

  const { temp, tmp } = sandbox;
  return {
    temp,
    tmp,
    wrap,
    close(): Promise<void> {
      idle.abort();
      return sandbox.close();
    },
  };
}

/** The settings files and folders that no allow rule lets the model change. */
function guardedSettings(context: PolicyContext, folder = context.workspace): string[] {
  return SETTINGS.filter((name) => {
    const path = `${folder}/${name}`;
    return guardSettings({ named: path, real: path }, context)?.verdict !== "allow";
  });
}

/** An added folder may be a project too, so its settings are guarded as the workspace's are. The paths are absolute. */
function settingsInAddedFolders(context: PolicyContext): string[] {
  return context
    .addedFolders()
    .flatMap((folder) => guardedSettings(context, folder).map((name) => `${folder}/${name}`));
}

/** The sandbox takes paths, not patterns, so it enforces the rules that have no wildcard. */
function plainPaths(rules: Rule[], access: string, context: PolicyContext): string[] {
  return rules.flatMap(({ name, pattern }) => (name === access && pattern ? (plainPath(pattern, context) ?? []) : []));
}

/** On Linux each command has processes of its own, which would otherwise mislead. */
function processNote(parts: SimpleCommand[], startsJob: boolean): string | undefined {
  if (!startsJob) return looksAtProcesses(parts) ? OWN_PROCESSES : undefined;
  return parts.some(({ words }) => /^(wait|kill)$/.test(words[0]?.text ?? "")) ? undefined : JOBS_ENDED;
}
