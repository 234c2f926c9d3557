import type { LookupAddress } from "node:dns";
import { existsSync } from "node:fs";
import type { Queue } from "../../host/async.ts";
import { createQueue, unlessAborted } from "../../host/async.ts";
import { isInside } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { ShellWrapper } from "../../host/process/shell-wrapper.ts";
import type { Decision } from "../../log/facts.ts";
import type { Answer, Approve, Guard, HookPermission, Question } from "../../loop/guard.ts";
import type { Intent } from "../../loop/tool.ts";
import type { ToolCall } from "../../model/messages.ts";
import { decideCall, decideRead, decideWrite, restrictsReadsIn } from "../../permissions/decide.ts";
import {
  allow,
  type Permissions,
  type PolicyContext,
  type Ruling,
  refuse,
  refuseChange,
} from "../../permissions/policy.ts";
import { widenedTo } from "../../permissions/prefixes.ts";
import { messageOf } from "../../text/strings.ts";
import { openApprovals } from "./approvals.ts";
import type { Confinement, GuardDecision } from "./confinement.ts";
import { policyContextsIn } from "./policy-context.ts";

export type SafetyOptions = {
  places: Places;
  /** Read anew for each decision, so that it can change in mid-session. */
  policy(): Permissions;
  /** Undefined when there is nobody to ask. */
  approve(): Approve | undefined;
  /** The queue that it shares with whatever else asks the user. */
  questions?: Queue;
  /** Files and folders outside the workspace that file tools may read. */
  readable(): readonly string[];
  /** Looks at what the workspace history leaves out now. */
  unheld?(): Promise<PolicyContext["unheld"]>;
  onNotice(text: string): void;
  /** The user is about to be asked. */
  onQuestion?(question: Question): void;
  /** A decision on a host. It is made while a call runs, so the guard cannot return it for the log. */
  onHostDecision?(decision: Decision): void;
};

export type Safety = {
  guard: Guard;
  wrap: ShellWrapper;
  /** Judges one request of `fetch`, and gives the IP addresses that it may go to. A refusal is an error. */
  admit(url: URL, callId: string, signal: AbortSignal): Promise<LookupAddress[]>;
  /** Tells which files under a folder a search must skip, since the guard judges a search only by its folder. */
  withheldIn(folder: string): (path: string) => boolean;
  /** Whether a file tool could change this path, if only with a yes. */
  mayWrite(path: string): boolean;
  close(): Promise<void>;
};

type Subject = Omit<Question, "reason" | "always">;

/** One session's guard and sandbox. The shell parser and the sandbox are loaded by the first command that needs them. */
export function createSafety(options: SafetyOptions): Safety {
  const { places, readable, onNotice, questions = createQueue() } = options;
  const approvals = openApprovals(places, onNotice);
  const contextOf = policyContextsIn(places);
  let starting: Promise<Confinement | undefined> | undefined;
  let scratch: Pick<Confinement, "temp" | "tmp"> | undefined;
  /** The command that the guard has just let out of the sandbox, though it did not ask. */
  let letOut: string | undefined;
  let lastCommandId = "";
  /** One request is judged at a time, so that an "always" for it covers the others to its host. */
  const requests = createQueue();
  let closed = false;

  function policy(): Permissions {
    const given = options.policy();
    return given.planning ? { ...given, readOnly: true } : given;
  }

  function context(): PolicyContext {
    const writable = [scratch?.temp, scratch?.tmp].filter((folder) => folder !== undefined);
    return contextOf(policy(), { approved: approvals.list(), readable, writable });
  }

  async function confinement(): Promise<Confinement | undefined> {
    if (!policy().sandbox) return undefined;
    if (closed) throw new Error("The session is closed, so no command can run.");
    starting ??= import("./confinement.ts").then(({ startConfinement }) =>
      startConfinement({ places, context, decideOnHost, onNotice }),
    );
    const started = await starting;
    scratch = started;
    return started;
  }

  async function decide(ruling: Ruling, subject: () => Promise<Subject>, signal: AbortSignal): Promise<GuardDecision> {
    if (ruling.verdict !== "ask") {
      return { verdict: ruling.verdict === "allow" ? "allowed" : "refused", by: ruling.by, reason: ruling.reason };
    }
    const { reason, always, remedy } = ruling;
    const approve = options.approve();
    if (!approve) {
      return {
        verdict: "refused",
        by: "nobody-to-ask",
        reason: `${reason} Nobody is here to approve it. To allow it, ${remedy}.`,
      };
    }
    let answer: Answer;
    try {
      const question = { ...(await subject()), reason, always };
      options.onQuestion?.(question);
      // A background command can raise a question while another is on the screen.
      answer = (await questions(() => unlessAborted(signal, () => approve(question, signal)))) ?? { allow: "no" };
    } catch (error) {
      // An edit that would fail has no preview, and is not worth a question.
      return { verdict: "refused", by: "mode", reason: signal.aborted ? "It was cancelled." : messageOf(error) };
    }
    if (answer.allow === "always" && always.length > 0) {
      const rules = widenedTo(answer.prefix, always);
      approvals.add(rules);
      return { verdict: "allowed", by: "user", reason: `Always allowed: ${rules.join(", ")}.` };
    }
    if (answer.allow === "once" || answer.allow === "always") {
      return { verdict: "allowed", by: "user", reason: "Allowed once." };
    }
    // A program's `approve` may return anything, and all but a yes is a no.
    const why = answer.allow === "no" && answer.reason ? `: ${answer.reason}` : ".";
    return { verdict: "refused", by: "user", reason: `The user said no${why}` };
  }

  async function decideOnHost(ruling: Ruling, host: string, signal: AbortSignal): Promise<GuardDecision> {
    const callId = lastCommandId;
    const outcome = await decide(ruling, async () => ({ kind: "host", callId, title: host }), signal);
    options.onHostDecision?.({ ...outcome, callId, reason: `Connection to ${host}: ${outcome.reason}` });
    if (outcome.by === "nobody-to-ask") onNotice(outcome.reason);
    return outcome;
  }

  function admit(url: URL, callId: string, signal: AbortSignal): Promise<LookupAddress[]> {
    async function enforce(ruling: Ruling): Promise<void> {
      const outcome = await decide(ruling, async () => ({ kind: "tool", callId, title: `fetch ${url.href}` }), signal);
      options.onHostDecision?.({ ...outcome, callId, reason: `Request to ${url.host}: ${outcome.reason}` });
      if (outcome.verdict === "refused") throw new Error(outcome.reason);
    }
    return requests(async () =>
      (await import("./web.ts")).admitRequest(url, { env: places.env, context, enforce }, signal),
    );
  }

  async function judge(name: string, intent: Intent): Promise<Ruling & { leaves?: true }> {
    const { kind, command, reads = [], writes = [] } = intent;
    if (kind !== "execute")
      return withTmpHint(decideCall({ name, kind, reads, writes }, context()), [...reads, ...writes]);
    if (command === undefined) return decideCall({ name, kind: "other", reads, writes }, context());
    const { approval, sandbox, readOnly, planning, rules } = policy();
    // The process may have started before plan mode did, in a sandbox that lets it write.
    if (planning && intent.isInput) return refuseChange({ planning });
    if (approval === "never" && !sandbox && !readOnly && rules.deny.length === 0) {
      return allow("--approval never and --no-sandbox allow it.");
    }
    const [{ decideCommand, decideLeaving }, confined] = await Promise.all([
      import("../../permissions/decide-command.ts"),
      confinement(),
    ]);
    const confinedAs = !confined ? "none" : intent.unsandboxed ? "leaving" : "sandboxed";
    // Looking costs a walk of the workspace, so a first pass learns whether the command destroys anything at all.
    let destroys = false;
    const notice = (path: string, isGlob: boolean): undefined => {
      destroys ||= isGlob || existsSync(path);
    };
    let inside = decideCommand(name, command, confinedAs, { ...context(), unheld: notice });
    const unheld = destroys && approval !== "never" ? await options.unheld?.() : undefined;
    if (unheld) inside = decideCommand(name, command, confinedAs, { ...context(), unheld });
    if (confinedAs !== "sandboxed") return inside;
    const canAsk = options.approve() !== undefined;
    const outside = decideLeaving({ tool: name, command, inside, canAsk }, { ...context(), unheld });
    return outside ? { ...outside, leaves: true } : inside;
  }

  async function beyondRules(call: ToolCall, intent: Intent): Promise<Ruling | undefined> {
    const rules = policy().confined?.[call.name];
    if (!rules) return undefined;
    const { decideConfined } = await import("../../permissions/decide-confined.ts");
    return decideConfined({ ...intent, url: call.arguments.url }, rules, context());
  }

  /** A file tool sees the machine's `/tmp`, so it is told where the file that a command calls by that path is. */
  function withTmpHint(ruling: Ruling, paths: string[]): Ruling {
    const isOutside = (path: string): boolean => path.startsWith("/tmp/") && !isInside(places.workspace, path);
    if (ruling.verdict === "allow" || !scratch?.tmp || !paths.some(isOutside)) return ruling;
    const reason = `${ruling.reason} What commands see as /tmp is ${scratch.tmp}, which file tools may use.`;
    if (ruling.verdict === "refuse") return { ...ruling, reason };
    // A file that the machine does not have is not worth a question.
    return paths.some(existsSync) ? ruling : refuse(reason);
  }

  const guard: Guard = async (call, intent, signal, caller, permission) => {
    letOut = undefined;
    if (caller === "user") return { verdict: "allowed", by: "user", reason: "The user typed it." };
    const { title, command } = intent;
    const subject = async (): Promise<Subject> => ({
      kind: "tool",
      callId: call.id,
      title,
      command,
      changes: await intent.preview?.(),
      ...((command ?? intent.reads ?? intent.writes) === undefined ? { arguments: call.arguments } : {}),
    });
    const ruling: Ruling & { leaves?: true } =
      (await beyondRules(call, intent)) ?? (await judge(intent.name ?? call.name, intent));
    const outcome = await decide(
      withPermission(ruling, permission, ruling.leaves || intent.unsandboxed),
      subject,
      signal,
    );
    if (ruling.leaves && outcome.verdict === "allowed") letOut = command;
    if (command !== undefined && outcome.verdict === "allowed") lastCommandId = call.id;
    return outcome;
  };

  const wrap: ShellWrapper = async (launch, how) => {
    const isLetOut = letOut === how.command;
    letOut = undefined;
    if (isLetOut) return { ...launch, unsandboxed: true };
    const confined = how.unsandboxed ? undefined : await confinement();
    return confined ? confined.wrap(launch, how) : launch;
  };

  function withheldIn(folder: string): (path: string) => boolean {
    const before = context();
    const { real } = before.locate(folder);
    if (!restrictsReadsIn(real, before)) return () => false;
    // The guard has let the search into this folder, perhaps by a yes that was given only once.
    const now = { ...before, readable: (): string[] => [real, ...before.readable()] };
    return (path) => decideRead(now.locate(path), now).verdict !== "allow";
  }

  function mayWrite(path: string): boolean {
    const now = context();
    return decideWrite(now.locate(path), now).verdict !== "refuse";
  }

  async function close(): Promise<void> {
    if (closed) return;
    closed = true;
    await (await starting)?.close();
  }

  return { guard, wrap, admit, withheldIn, mayWrite, close };
}

/** A hook can answer only a question that an allow rule could, and never lets a command out of the sandbox. */
function withPermission(ruling: Ruling, permission: HookPermission | undefined, leaves = false): Ruling {
  if (!permission || ruling.verdict === "refuse") return ruling;
  const { verdict, reason } = permission;
  if (verdict === "allow")
    return ruling.verdict === "ask" && ruling.always.length > 0 && !leaves ? { verdict, by: "rule", reason } : ruling;
  const both = ruling.verdict === "ask" ? `${reason} ${ruling.reason}` : reason;
  return { verdict, reason: both, always: [], remedy: "run weft in a terminal, or change the hook" };
}
