import { head, tail } from "../../text/strings.ts";

const END_CHARACTERS = 8000;
const NO_ACCESS =
  /Permission denied \(publickey|could not read Username|Could not resolve host|EAI_AGAIN|ENETUNREACH|Network is unreachable/i;
const UNSANDBOXED_HINT = "If it must, run it again with unsandboxed: true, which needs the user's yes.";

export const JOBS_ENDED =
  "In the sandbox, a job started with & ends with its command. Use action=start to keep it running.";

/** A blocked command may still exit with 0: git carries on after a failed write, and a pipe hides the status. */
export function seemsToFail(exitCode: number | null, output: string): boolean {
  const blocked = /: (Read-only file system|Device or resource busy)$|\bEROFS: read-only file system, /m;
  return Boolean(exitCode) || blocked.test(tail(output, END_CHARACTERS));
}

/** Tells the model when a failure is likely the sandbox's doing, so that it does not look for a fault in the code. */
export function explainFailure(output: string, temp: string, readOnly: boolean): string | undefined {
  if (/^(bwrap|nsenter|apply-seccomp|sandbox-exec): /.test(head(output, 100).trimStart())) {
    return "The sandbox could not be set up, so the command did not run. This is not a fault of the command.";
  }
  const end = tail(output, END_CHARACTERS);
  if (/Read-only file system|EROFS|Device or resource busy|EBUSY|Operation not permitted|EPERM/i.test(end)) {
    if (readOnly) return `This session is read-only: commands can write only to $TMPDIR (${temp}).`;
    return (
      `The sandbox lets commands write only to the workspace and $TMPDIR (${temp}), and not to git's config and ` +
      `hooks or to tools' settings. It also blocks Unix sockets. ${UNSANDBOXED_HINT}`
    );
  }
  if (NO_ACCESS.test(end)) {
    return `The sandbox hides credentials, and reaches other hosts only through $HTTPS_PROXY. ${UNSANDBOXED_HINT}`;
  }
  if (process.platform === "linux" && /ECONNREFUSED|Connection refused|Couldn't connect to server/i.test(end)) {
    return (
      "The sandbox has its own loopback. It reaches servers started as background commands, and a service of the " +
      "machine only if the user lists localhost:PORT in sandbox.allowedHosts."
    );
  }
  return undefined;
}
