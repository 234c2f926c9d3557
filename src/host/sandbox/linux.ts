import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isInside } from "../paths.ts";
import type { Places } from "../places.ts";
import { signalInnermost } from "../process/descendants.ts";
import { shellQuoted } from "../process/shell.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import { withProxy } from "./environment.ts";
import { copyWithoutSecrets } from "./files.ts";
import { NamespaceHolder } from "./holder.ts";
import { PROXY_PORT, PROXY_SOCKET, PrivateNetwork } from "./network.ts";
import { mountOverlay, OVERLAYS } from "./overlays.ts";
import {
  fileRules,
  type Overlay,
  type OverlayLayers,
  type Platform,
  passWords,
  type SandboxProfile,
  SandboxUnavailable,
} from "./platform.ts";
import { privateTmp } from "./private-tmp.ts";
import { type HostFilter, startProxy } from "./proxy.ts";

/**
 * Runs a command inside the sandbox, and outlives it. When this ends, the kernel kills all that is left, so it first
 * gives them a second to clean up: after weft's SIGTERM, or else after its own.
 *
 * For root, /proc shows the enclosing namespace, where the same processes have other ids. Counting on from the
 * enclosing id makes the two agree.
 */
const RUN_AND_WAIT = `exec 3>&2 2>/dev/null
read -r id _ </proc/self/stat; [ "$id" = $$ ] || echo "$id" >/proc/sys/kernel/ns_last_pid
signal=TERM; trap signal=0 TERM
(exec "$@" 2>&3 3>&-); status=$?
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -$signal -1 || break; signal=0; command -p sleep 0.1; done
exit $status`;

/** The first mount that sandbox-runtime makes. It has no option for a bind to another path, so ours go right after. */
const ROOT_MOUNT = " --ro-bind / / ";

type Namespaces = {
  holder: NamespaceHolder;
  network: PrivateNetwork;
  overlays: Map<string, Promise<Overlay | undefined>>;
  ready: Promise<unknown>;
};

export async function startLinux(places: Places, folder: string, filter: HostFilter): Promise<Platform> {
  const programs = {
    bwrap: findProgram("bwrap", "bubblewrap", places),
    socat: findProgram("socat", "socat", places),
    nsenter: findProgram("nsenter", "util-linux", places),
  };
  const mount = orUndefined(() => findProgram("mount", "mount", places));
  const [temp, tmp, hidden] = [join(folder, "tmp"), join(folder, "root-tmp"), join(folder, OVERLAYS)];
  for (const path of [tmp, hidden]) mkdirSync(path);
  const proxy = await startProxy({ path: join(folder, PROXY_SOCKET) }, undefined, filter, places.env);

  function openNamespaces(): Namespaces {
    const holder = new NamespaceHolder(programs, folder);
    const network = new PrivateNetwork(holder, programs.socat);
    return { holder, network, overlays: new Map(), ready: Promise.all([holder.ready(), network.start()]) };
  }
  let current = openNamespaces();
  async function namespaces(): Promise<Namespaces> {
    if (!current.holder.alive) {
      current.network.publish(false);
      current = openNamespaces();
    }
    await current.ready;
    return current;
  }
  const close = async (): Promise<void> =>
    void (await Promise.all([current.network.close(), current.holder.close(), proxy.close()]));

  const [runtime, { getApplySeccompBinaryPath }] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js"),
    current.ready,
  ]).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const seccompHelper = getApplySeccompBinaryPath() ?? "";
  let compiled: { key: string; line: Promise<string> } | undefined;

  function compile(command: string, { writable, guarded, unreadable }: SandboxProfile): Promise<string> {
    const npmrc = unreadable.find((path) => path.endsWith("/.npmrc"));
    const copy = join(folder, "npmrc");
    if (npmrc && !existsSync(copy)) copyWithoutSecrets(npmrc, copy);
    const { readConfig, writeConfig } = fileRules({
      writable: [...writable, temp, tmp],
      // The runtime would put a placeholder in the project for each guarded path that is absent.
      guarded: guarded.filter((path) => existsSync(path)),
      unreadable: [...unreadable.filter((path) => path !== npmrc), hidden],
    });
    const parameters = {
      command,
      readConfig,
      // On Linux this flag only turns off the runtime's own list of protected files, for which it would put
      // placeholders in process.cwd(). Nothing but `allowOnly` becomes writable.
      writeConfig: { ...writeConfig, allowByDefault: true as const },
      maskedFileBinds: npmrc ? [{ realPath: npmrc, fakePath: copy }] : [],
      needsNetworkRestriction: false,
      binShell: "/bin/sh",
      bwrapPath: programs.bwrap,
    };
    const key = JSON.stringify(parameters);
    if (compiled?.key === key) return compiled.line;
    const line = runtime.wrapCommandWithSandboxLinux(parameters).then((wrapped) => {
      runtime.cleanupBwrapMountPoints(); // Balances its count of running commands.
      if (wrapped.includes(ROOT_MOUNT)) return wrapped;
      throw new Error("The sandbox has too many paths to guard. Name their folders in the rules instead");
    });
    compiled = { key, line };
    return line;
  }

  async function overlay(layers: OverlayLayers): Promise<Overlay | undefined> {
    return mount ? mountOverlay((await namespaces()).holder, { mount, folder }, layers) : undefined;
  }

  return {
    temp,
    tmp,
    async confine(launch: Launch, profile: SandboxProfile): Promise<Launch> {
      const { holder, network } = await namespaces();
      for (const allowed of profile.allowedHosts) {
        const [, host, port] = /^(localhost|127(?:\.(?:25[0-4]|2[0-4]\d|1?\d?\d)){3}):(\d{4,5})$/.exec(allowed) ?? [];
        if (host && Number(port) >= 1024 && Number(port) <= 65_535) await network.forwardPort(host, Number(port));
      }
      const { variables, takeWords } = passWords(launch);
      const line = await compile(`${closeFolders(profile, places)}${takeWords}\n${RUN_AND_WAIT}`, profile);

      const { workspace, userHome, weftHome } = places;
      const needed = [workspace, userHome, weftHome, folder, seccompHelper, launch.program, ...profile.visible];
      const named = [...profile.writable, ...profile.unreadable, ...profile.binds.map(({ to }) => to)];
      const binds = [...privateTmp(tmp, [...needed, ...named], places.env), ...profile.binds];
      const mounts = binds.flatMap(({ from, to, writable }) => [writable ? "--bind" : "--ro-bind", from, to]);
      const ours = [...mounts, "--chdir", workspace].map(shellQuoted).join(" ");
      const [program, ...launcher] = holder.launcher;
      return {
        ...launch,
        program,
        args: [...launcher, "/bin/sh", "-c", `exec ${line.replace(ROOT_MOUNT, () => `${ROOT_MOUNT}${ours} `)}`],
        env: { ...withProxy(launch.env, PROXY_PORT), ...variables },
        terminate: (pid) => signalInnermost(pid, "SIGTERM"),
      };
    },
    async sharedOverlay(layers: OverlayLayers): Promise<Overlay | undefined> {
      // The helper runs from inside the sandbox, where an overlay would let one command replace it for the next.
      if (layers.lowers.some((lower) => isInside(lower, seccompHelper))) return undefined;
      const { overlays } = await namespaces();
      const key = JSON.stringify(layers);
      if (!overlays.has(key)) overlays.set(key, overlay(layers));
      return overlays.get(key);
    },
    throwawayOverlay: (lower) => overlay({ lowers: [lower] }),
    publish: (on) => current.network.publish(on),
    close,
  };
}

/**
 * A hidden folder of the workspace looks empty, so git would take its files for deleted, and commit that. This script
 * closes the empty folder that stands in its place, and git leaves alone what it cannot look at. Root still can look.
 */
function closeFolders({ unreadable, writable }: SandboxProfile, { workspace }: Places): string {
  const folders = unreadable.filter(
    (path) => isInside(workspace, path) && existsSync(`${path}/`) && !writable.some((each) => isInside(path, each)),
  );
  // Only a folder that is a mount of its own and is empty can be the stand-in, and never the user's.
  return folders
    .map(shellQuoted)
    .map((path) => `mountpoint -q ${path} && [ -z "$(ls -A ${path})" ] && chmod 000 ${path}\n`)
    .join("");
}

/** Searches the PATH but never the workspace, where a sandboxed command could have put its own program. */
function findProgram(name: string, fromPackage: string, { env, workspace }: Places): string {
  for (const folder of (env.PATH ?? "/usr/bin:/bin").split(delimiter)) {
    const path = join(folder, name);
    if (!isAbsolute(path) || isInside(workspace, path)) continue;
    try {
      accessSync(path, constants.X_OK);
      return path;
    } catch {
      // It may be in a later folder.
    }
  }
  const packages = [...new Set(["bubblewrap", "socat", fromPackage])].join(" ");
  throw new SandboxUnavailable(`${name} is not installed`, `Install it (on Debian: apt install ${packages})`);
}
