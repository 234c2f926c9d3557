import { existsSync } from "node:fs";
import { join } from "node:path";
import { head, tail } from "../../text/strings.ts";

/** What a hint needs to know of the command's sandbox. */
export type HintContext = {
  temp: string;
  /** The folder that commands see as `/tmp`, where they have one of their own. */
  tmp: string | undefined;
  readOnly: boolean;
  /** The guarded settings files, by their paths from the workspace, or in full if they lie outside it. */
  settings: string[];
  /** The credential files and the paths that a rule hides. */
  unreadable: string[];
};

const END_CHARACTERS = 8000;
const GIT_REFUSED = /^git [\w-]+: nothing was done, since the sandbox guards (.+?), which/m;
const CANNOT_WRITE = /Read-only file system|EROFS|Device or resource busy|EBUSY/i;
const NOT_PERMITTED = /Operation not permitted|EPERM/i;
const NO_CREDENTIALS = /Permission denied \(publickey|could not read Username|gpg failed to sign|gh auth login/i;
const NO_ROUTE =
  /Could not resolve host|EAI_AGAIN|ENETUNREACH|Network is unreachable|Temporary failure in name resolution|UnknownHostException/i;
const LEAVE =
  "If it must, run it again with unsandboxed: true, which needs the user's yes or unsandboxed(COMMAND) in permissions.allow.";

export const JOBS_ENDED =
  "In the sandbox, a job started with & ends with its command. Use action=start to keep it running.";

export const OWN_PROCESSES =
  "In the sandbox a command sees only its own processes. For background commands, use action=status or stop.";

export function discardedNote(names: string[]): string {
  const listed = names.length > 8 ? [...names.slice(0, 8), "…"] : names;
  return `This session is read-only, so what the command wrote was thrown away: ${listed.join(", ")}.`;
}

/** A blocked command may still exit with 0: git carries on after a failed write, and a pipe hides the status. */
export function seemsToFail(exitCode: number | null, output: string): boolean {
  const blocked = /: (Read-only file system|Device or resource busy)$|\bEROFS: read-only file system, /m;
  const end = tail(output, END_CHARACTERS);
  return Boolean(exitCode) || blocked.test(end) || GIT_REFUSED.test(end);
}

/** Tells the model when a failure is likely the sandbox's doing, and which setting helps. */
export function explainFailure(output: string, context: HintContext): string | undefined {
  if (/^(bwrap|nsenter|apply-seccomp|sandbox-exec): /.test(head(output, 100).trimStart())) {
    return "The sandbox could not be set up, so the command did not run. This is not a fault of the command.";
  }
  const end = tail(output, END_CHARACTERS);
  return explainNetwork(end) ?? explainHidden(end, context) ?? explainWrite(end, context);
}

function explainNetwork(end: string): string | undefined {
  if (/x509: OSStatus -26276/.test(end)) {
    return "The sandbox keeps commands from trustd, which Go needs to check certificates. The user can set sandbox.allowTrustd.";
  }
  if (NO_CREDENTIALS.test(end)) return `The sandbox hides credentials. ${LEAVE}`;
  if (NO_ROUTE.test(end)) {
    return `The sandbox reaches other hosts only through $HTTPS_PROXY, as sandbox.allowedHosts or the user allows. ${LEAVE}`;
  }
  if (process.platform === "linux" && /ECONNREFUSED|Connection refused|Couldn't connect to server/i.test(end)) {
    return (
      "The sandbox has its own loopback. It reaches servers started as background commands, and a service of the " +
      "machine only if the user lists localhost:PORT in sandbox.allowedHosts."
    );
  }
  return undefined;
}

function explainHidden(end: string, { tmp, unreadable }: HintContext): string | undefined {
  const lines = end
    .split("\n")
    .filter((line) => /No such file|ENOENT|Permission denied|EACCES|not permitted/i.test(line));
  const hidden = unreadable.find((path) => lines.some((line) => line.includes(path)) && existsSync(path));
  if (hidden) return `The sandbox hides ${hidden}. ${LEAVE}`;
  const names = lines.flatMap((line) => /(?<![\w.-])\/tmp\/([\w@+-][\w.@+-]*)/.exec(line)?.[1] ?? []);
  const outside = tmp && names.find((name) => existsSync(join("/tmp", name)) && !existsSync(join(tmp, name)));
  if (!outside) return undefined;
  return `The sandbox has a /tmp of its own. It shows the machine's /tmp/${outside} if the user lists that in sandbox.writablePaths.`;
}

function explainWrite(end: string, { temp, readOnly, settings }: HintContext): string | undefined {
  const lines = end
    .split("\n")
    .filter((line) => [GIT_REFUSED, CANNOT_WRITE, NOT_PERMITTED].some((sign) => sign.test(line)));
  if (lines.length === 0) return undefined;
  // Only macOS refuses a write with "not permitted".
  if (process.platform === "linux" && !GIT_REFUSED.test(end) && !CANNOT_WRITE.test(end))
    return `The sandbox blocks Unix sockets, such as Docker's, and anything that needs privileges. ${LEAVE}`;
  if (readOnly) return `This session is read-only: commands can write only to $TMPDIR (${temp}).`;
  const blocked = lines.join("\n");
  const partly = /unable to (unlink|create file)/.test(blocked) ? " Git may have done the rest: check git status." : "";
  if (/\.git\/(config|hooks)|config file/.test(blocked)) return `The sandbox guards git's config and hooks. ${LEAVE}`;
  const guarded = settings.find((name) => blocked.includes(name));
  if (guarded) return `${guarded} is guarded unless edit(${guarded}) is in permissions.allow.${partly} ${LEAVE}`;
  return (
    `The sandbox lets commands write only to the workspace and $TMPDIR (${temp}). ` +
    `The user can add a folder to sandbox.writablePaths.${partly} ${LEAVE}`
  );
}
