import { randomBytes } from "node:crypto";
import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type {
  FsReadRestrictionConfig,
  FsWriteRestrictionConfig,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-schemas.js";
import { isInside } from "../paths.ts";
import type { Places } from "../places.ts";
import { PROXY_PORT, PROXY_SOCKET, PrivateNetwork, type Programs } from "./network.ts";
import { type HostFilter, startProxy } from "./proxy.ts";

// sandbox-runtime's manager is a singleton: it reads process.cwd(), takes over SIGINT, and gives each command its own
// network. So each session's sandbox is built from the package's internal modules, which is why its version is pinned.

/** What sandbox-runtime turns into bubblewrap mounts on Linux, or a Seatbelt profile on macOS. */
export type SandboxProfile = {
  command: string;
  readConfig: FsReadRestrictionConfig;
  writeConfig: FsWriteRestrictionConfig;
  maskedFileBinds: { realPath: string; fakePath: string }[];
};

export type Platform = {
  /** The shell line that runs the profile's command confined. */
  compile(profile: SandboxProfile): Promise<string>;
  /** The program and first arguments that start such a line, with these hosts allowed. */
  launcher(allowedHosts: readonly string[]): Promise<[string, ...string[]]>;
  env: Record<string, string | undefined>;
  /** Whether servers inside should be reachable from the machine. */
  publish(on: boolean): void;
  close(): Promise<void>;
};

/** The message says why, and `remedy` what the user can do. */
export class SandboxUnavailable extends Error {
  readonly remedy: string;
  constructor(cause: string, remedy: string) {
    super(cause);
    this.remedy = remedy;
  }
}

export async function startLinux(places: Places, folder: string, filter: HostFilter): Promise<Platform> {
  const programs: Programs = {
    bwrap: findProgram("bwrap", "bubblewrap", places),
    socat: findProgram("socat", "socat", places),
    nsenter: findProgram("nsenter", "util-linux", places),
  };
  const proxy = await startProxy({ path: join(folder, PROXY_SOCKET) }, undefined, filter, places.env);
  let network = new PrivateNetwork(programs, folder);
  let started = network.start();
  const close = async (): Promise<void> => void (await Promise.all([network.close(), proxy.close()]));
  const [runtime] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js"),
    started,
  ]).catch(async (error: unknown) => {
    await close();
    throw error;
  });

  return {
    async compile({ writeConfig, ...profile }: SandboxProfile): Promise<string> {
      const line = await runtime.wrapCommandWithSandboxLinux({
        ...profile,
        // On Linux this flag only turns off the runtime's own list of protected files, for which it would put
        // placeholders in process.cwd(). Nothing but `allowOnly` becomes writable.
        writeConfig: { ...writeConfig, allowByDefault: true },
        needsNetworkRestriction: false,
        binShell: "/bin/sh",
        bwrapPath: programs.bwrap,
      });
      runtime.cleanupBwrapMountPoints(); // Balances its count of running commands.
      return `exec ${line}`;
    },
    async launcher(allowedHosts: readonly string[]): Promise<[string, ...string[]]> {
      if (!network.alive) {
        network.publish(false);
        network = new PrivateNetwork(programs, folder);
        started = network.start();
      }
      await started;
      for (const allowed of allowedHosts) {
        const [, host, port] = /^(localhost|127\.0\.0\.1):(\d{4,5})$/.exec(allowed) ?? [];
        if (host && Number(port) >= 1024 && Number(port) <= 65_535) await network.forwardPort(host, Number(port));
      }
      return [...network.launcher, "/bin/sh", "-c"];
    },
    env: proxyVariables(`http://127.0.0.1:${PROXY_PORT}`),
    publish: (on) => network.publish(on),
    close,
  };
}

export async function startMac(places: Places, filter: HostFilter): Promise<Platform> {
  const runtime = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js");
  // Every user of the machine can reach loopback, so the proxy requires a password.
  const proxyAuthToken = randomBytes(16).toString("hex");
  const proxy = await startProxy({ host: "127.0.0.1", port: 0 }, proxyAuthToken, filter, places.env);
  const network = { needsNetworkRestriction: true, httpProxyPort: proxy.port, proxyAuthToken, allowLocalBinding: true };
  return {
    compile: async (profile) => runtime.wrapCommandWithSandboxMacOS({ ...profile, ...network, binShell: "/bin/sh" }),
    launcher: async () => ["/bin/sh", "-c"],
    env: { NODE_USE_ENV_PROXY: "1" },
    publish(): void {},
    close: proxy.close,
  };
}

function proxyVariables(url: string): Record<string, string> {
  const variables = { HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: "localhost,127.0.0.1,0.0.0.0,::1" };
  const lower = Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...variables, ...Object.fromEntries(lower), NODE_USE_ENV_PROXY: "1" };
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
