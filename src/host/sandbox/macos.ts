import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isInside } from "../paths.ts";
import type { Places } from "../places.ts";
import { shellQuoted } from "../process/shell.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import { withJavaProperties } from "./environment.ts";
import { fileRules, type Platform, passWords, type SandboxProfile } from "./platform.ts";
import { type HostFilter, startProxy } from "./proxy.ts";

export async function startMac(places: Places, folder: string, filter: HostFilter): Promise<Platform> {
  const [runtime, java, lists] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/java-proxy-agent.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"),
  ]);
  // The JVM can be given a proxy's password only by code that runs in it.
  const agentJarPath = (await java.getJavaProxyAgentJarPathAsync()) ?? undefined;
  const guardedNames = [...lists.DANGEROUS_FILES, ...lists.getDangerousDirectories()];
  // Every user of the machine can reach loopback, so the proxy requires a password.
  const proxyAuthToken = randomBytes(16).toString("hex");
  const proxy = await startProxy({ host: "127.0.0.1", port: 0 }, proxyAuthToken, filter, places.env);
  const network = { needsNetworkRestriction: true, httpProxyPort: proxy.port, proxyAuthToken, allowLocalBinding: true };
  const temp = join(folder, "tmp");

  async function confine(launch: Launch, profile: SandboxProfile): Promise<Launch> {
    const { variables, takeWords } = passWords(launch);
    const line = runtime.wrapCommandWithSandboxMacOS({
      // The runtime sets these two variables itself, from weft's own.
      command: `${takeWords}; export TMPDIR="$TMP" JAVA_TOOL_OPTIONS="$WEFT_JAVA"; unset WEFT_JAVA; exec "$@"`,
      ...fileRules({ ...profile, writable: [...profile.writable, temp] }),
      ...network,
      allowUnixSockets: [temp],
      enableWeakerNetworkIsolation: profile.allowTrustd,
      binShell: "/bin/sh",
    });
    const { JAVA_TOOL_OPTIONS: inherited, SANDBOX_GUARDED } = withJavaProperties(launch.env, {
      "java.net.preferIPv4Stack": "true",
      "aether.connector.http.useSystemProperties": "true",
    });
    const lifted = newRepositoryRules(profile);
    const anywhere = lifted.length === 0 ? guardedNames : [];
    const env = {
      ...launch.env,
      ...variables,
      NODE_USE_ENV_PROXY: "1",
      WEFT_JAVA: java.buildJavaToolOptions({ agentJarPath, inherited }),
      SANDBOX_GUARDED: SANDBOX_GUARDED && [SANDBOX_GUARDED, ...anywhere].join("\n"),
    };
    // The profile is the word before the shell, and in it a later rule wins.
    const end = line.lastIndexOf(" /bin/sh -c ");
    const whole = line.slice(0, end) + shellQuoted(lifted.join("")) + line.slice(end);
    return { ...launch, program: "/bin/sh", args: ["-c", whole], env };
  }

  return {
    confine,
    temp,
    sharedOverlay: async () => undefined,
    throwawayOverlay: async () => undefined,
    publish(): void {},
    close: proxy.close,
  };
}

/** The runtime denies `.git/config`, `.vscode` and the like at any depth. These rules lift that in a new repository. */
function newRepositoryRules({ newRepositories, writable, guarded, unreadable }: SandboxProfile): string[] {
  const isNew = (folder: string): boolean => !existsSync(folder) || orUndefined(() => readdirSync(folder).length) === 0;
  const isOrdinary = (folder: string): boolean =>
    writable.some((top) => isInside(top, folder) && !/(^|\/)\./.test(relative(top, folder)));
  const overlapsGuarded = (folder: string): boolean =>
    [...guarded, ...unreadable].some((path) => isInside(folder, path) || isInside(path, folder));
  // A folder that is already in use can still become a repository.
  return [...new Set(newRepositories)]
    .filter(isOrdinary)
    .map((folder) => (isNew(folder) && !overlapsGuarded(folder) ? folder : join(folder, ".git")))
    .filter((folder) => isNew(folder) && !overlapsGuarded(folder))
    .map((folder) => `\n(allow file-write* file-write-create file-write-unlink (subpath ${JSON.stringify(folder)}))`);
}
