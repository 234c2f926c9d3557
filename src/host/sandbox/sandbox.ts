import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { isRecord } from "../../parse/parse.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { isInside } from "../paths.ts";
import type { Places } from "../places.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import { copyWithoutSecrets, gitFolders, gitSettings, holdSettingsFolder } from "./files.ts";
import { type Platform, type SandboxProfile, SandboxUnavailable, startLinux, startMac } from "./platforms.ts";
import type { HostFilter } from "./proxy.ts";

/** What one command may touch. Paths are real and absolute. */
export type SandboxRules = {
  /** Nothing is writable but the temporary folder. */
  readOnly: boolean;
  writable: string[];
  /** Read-only even inside a writable folder. */
  guarded: string[];
  unreadable: string[];
  allowedHosts: readonly string[];
  background: boolean;
};

/** `release` is called once the command has ended, and gives the guarded files that have appeared meanwhile. */
type Confined = { launch: Launch; release(): string[] };

const PROBE_TIMEOUT_MS = 20_000;

/** Tools that fail when they cannot write their cache, which is then moved to the temporary folder. */
const CACHES = {
  npm_config_cache: ".npm",
  YARN_CACHE_FOLDER: ".cache/yarn",
  BUN_INSTALL_CACHE_DIR: ".bun/install/cache",
  PIP_CACHE_DIR: ".cache/pip",
  UV_CACHE_DIR: ".cache/uv",
  GOCACHE: ".cache/go-build",
};

/** Credentials for whole accounts, which commands do not get. Model keys have been removed before this point. */
const SECRET_VARIABLE = /^(AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN)|(GH|GITHUB|GITLAB)_TOKEN)$/;

const NAMESPACE_REMEDY =
  "Allow unprivileged user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0; " +
  "in Docker: --security-opt seccomp=unconfined --security-opt systempaths=unconfined)";

/** One session's sandbox: its temporary folder, its proxy and, on Linux, its network. */
export class Sandbox {
  readonly #places: Places;
  readonly #folder: string;
  readonly #platform: Platform;
  /** Found once, so that no command can widen what the next may write. */
  readonly #gitFolders: string[];
  readonly #running = new Map<Confined, SandboxRules>();
  #compiled: { key: string; line: Promise<string> } | undefined;
  readonly temp: string;

  private constructor(places: Places, folder: string, platform: Platform) {
    this.#places = places;
    this.#folder = folder;
    this.#platform = platform;
    this.#gitFolders = gitFolders(places.workspace);
    this.temp = join(folder, "tmp");
    mkdirSync(this.temp);
  }

  /** Runs an empty command as a probe, so that a later failure can be blamed on the command itself. */
  static async start(places: Places, rules: SandboxRules, filter: HostFilter): Promise<Sandbox | SandboxUnavailable> {
    if (process.platform !== "linux" && process.platform !== "darwin") {
      return new SandboxUnavailable("weft has none for this system", "Run weft under WSL 2 or in a container");
    }
    let folder: string | undefined;
    let platform: Platform | undefined;
    try {
      const { TMPDIR = "" } = places.env;
      // The path of a Unix socket must fit in about 100 bytes.
      const base = Buffer.byteLength(TMPDIR) < 70 && existsSync(TMPDIR) ? TMPDIR : "/tmp";
      folder = realpathSync(mkdtempSync(join(base, "weft-")));
      platform = await (process.platform === "linux" ? startLinux(places, folder, filter) : startMac(places, filter));
      const sandbox = new Sandbox(places, folder, platform);
      const { launch, release } = await sandbox.confine({ program: "/bin/sh", args: ["-c", ":"], env: {} }, rules);
      const options = { cwd: places.workspace, env: launch.env, timeout: PROBE_TIMEOUT_MS };
      await promisify(execFile)(launch.program, launch.args, options).finally(release);
      return sandbox;
    } catch (error) {
      await platform?.close();
      if (folder) await rm(folder, { recursive: true, force: true });
      if (error instanceof SandboxUnavailable) return error;
      const stderr = isRecord(error) && typeof error.stderr === "string" ? error.stderr : "";
      const other = process.platform === "linux" ? NAMESPACE_REMEDY : "Run weft outside any other sandbox";
      const remedy = folder ? other : "Set TMPDIR to a folder that you can write";
      return new SandboxUnavailable(oneLine(stderr || messageOf(error), 200), remedy);
    }
  }

  async confine(launch: Launch, rules: SandboxRules): Promise<Confined> {
    const { workspace } = this.#places;
    const [program, ...launcher] = await this.#platform.launcher(rules.allowedHosts);
    const releaseFolder = process.platform === "linux" && !rules.readOnly ? holdSettingsFolder(workspace) : undefined;
    try {
      const guarded = rules.readOnly ? [] : [...rules.guarded, ...gitSettings(workspace)];
      const absent = guarded.filter((path) => !existsSync(path));
      const writable = rules.readOnly ? [] : [workspace, ...this.#gitFolders, ...rules.writable];
      // Linux would put a placeholder in the project for each guarded path that is absent.
      const denied = process.platform === "linux" ? guarded.filter((path) => !absent.includes(path)) : guarded;
      // The arguments are passed in variables, so the compiled line can be reused and needs no nested quoting.
      const words = [launch.program, ...launch.args];
      const line = await this.#compile(this.#profile(words.length, writable, denied, rules.unreadable));
      const env = {
        ...this.#environment(launch.env, writable),
        ...Object.fromEntries(words.map((word, index) => [`WEFT_WORD_${index}`, word])),
      };
      const confined: Confined = {
        launch: { program, args: [...launcher, line], env },
        release: () => {
          if (!this.#running.delete(confined)) return [];
          releaseFolder?.();
          this.#publish();
          return absent.filter((path) => existsSync(path)).map((path) => relative(workspace, path));
        },
      };
      this.#running.set(confined, rules);
      this.#publish();
      return confined;
    } catch (error) {
      releaseFolder?.();
      throw error;
    }
  }

  async close(): Promise<void> {
    for (const confined of this.#running.keys()) confined.release();
    await this.#platform.close();
    await rm(this.#folder, { recursive: true, force: true }).catch(async () => {
      // Some tools, such as Go, leave folders that even their owner cannot write.
      await promisify(execFile)("/bin/chmod", ["-R", "u+rwX", this.#folder]);
      await rm(this.#folder, { recursive: true, force: true });
    });
  }

  #publish(): void {
    this.#platform.publish([...this.#running.values()].some(({ background }) => background));
  }

  #compile(profile: SandboxProfile): Promise<string> {
    const key = JSON.stringify(profile);
    if (this.#compiled?.key !== key) this.#compiled = { key, line: this.#platform.compile(profile) };
    return this.#compiled.line;
  }

  #profile(wordCount: number, writable: string[], guarded: string[], unreadable: string[]): SandboxProfile {
    const names = Array.from({ length: wordCount }, (_, index) => `WEFT_WORD_${index}`);
    const hidden = unreadable.filter((path) => existsSync(path));
    const npmrc = process.platform === "linux" ? hidden.find((path) => path.endsWith("/.npmrc")) : undefined;
    const copy = join(this.#folder, "npmrc");
    if (npmrc && !existsSync(copy)) copyWithoutSecrets(npmrc, copy);
    return {
      command: `set -- ${names.map((name) => `"$${name}"`).join(" ")}; export TMPDIR="$TMP"; unset ${names.join(" ")}; exec "$@"`,
      readConfig: { denyOnly: [], literalDenyOnly: hidden.filter((path) => path !== npmrc) },
      writeConfig: {
        allowOnly: ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/dtracehelper"],
        literalAllowOnly: [...writable.filter((path) => existsSync(path)), this.temp],
        denyWithinAllow: [],
        literalDenyWithinAllow: guarded,
      },
      maskedFileBinds: npmrc ? [{ realPath: npmrc, fakePath: copy }] : [],
    };
  }

  #environment(given: Launch["env"], writable: string[]): Launch["env"] {
    const env = Object.fromEntries(Object.entries(given).filter(([name]) => !SECRET_VARIABLE.test(name)));
    for (const [name, usual] of Object.entries(CACHES)) {
      const cache = env[name] ?? join(this.#places.userHome, usual);
      if (!writable.some((folder) => isInside(folder, cache))) env[name] = join(this.temp, usual);
    }
    return { ...env, ...this.#platform.env, TMPDIR: this.temp, TMP: this.temp, TEMP: this.temp };
  }
}
