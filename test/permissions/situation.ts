import { posix } from "node:path";
import { decideCommand } from "../../src/permissions/decide-command.ts";
import { parseRule } from "../../src/permissions/rules.ts";

/** A situation with no file system behind it: commands are only judged, never run. */
export function situation({ allow = [], ask = [], deny = [], ...rest } = {}) {
  return {
    approval: "risky",
    readOnly: false,
    allowOutsideWorkspace: false,
    allowedHosts: [],
    rules: { allow: allow.map(parseRule), ask: ask.map(parseRule), deny: deny.map(parseRule) },
    workspace: "/project",
    home: "/home/me",
    weftHome: "/home/me/.weft",
    readable: () => [],
    writable: () => [],
    addedFolders: () => [],
    credentials: () => ["/home/me/.ssh"],
    locate: (path) => ({ named: posix.resolve("/project", path), real: posix.resolve("/project", path) }),
    exists: (path) => /^\/project(\/src(\/a\.ts)?)?$/.test(path),
    ...rest,
  };
}

export function judge(command, { confinement = "sandboxed", ...rest } = {}) {
  return decideCommand("bash", command, confinement, situation(rest));
}

export const verdict = (command, options) => judge(command, options).verdict;
