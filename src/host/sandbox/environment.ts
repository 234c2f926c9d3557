import { delimiter, join } from "node:path";
import { CLOUD_SECRETS } from "../cloud-credentials.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import type { Placeholder } from "./files.ts";

// The variables that make ordinary tools work in the sandbox.

type Env = Launch["env"];

/** Credentials for whole accounts, which commands do not get. Model keys have been removed before this point. */
const SECRET_VARIABLES = [...CLOUD_SECRETS, "GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"];

const LOOPBACK = ["localhost", "127.0.0.1", "0.0.0.0"];

export function withoutSecrets(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !SECRET_VARIABLES.includes(name)));
}

export function withProxy(env: Env, port: number): Env {
  const url = `http://127.0.0.1:${port}`;
  const variables = { HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: [...LOOPBACK, "::1"].join(",") };
  const lower = Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]);
  return withJavaProperties(
    { ...env, ...variables, ...Object.fromEntries(lower), NODE_USE_ENV_PROXY: "1" },
    {
      "http.proxyHost": "127.0.0.1",
      "http.proxyPort": `${port}`,
      "https.proxyHost": "127.0.0.1",
      "https.proxyPort": `${port}`,
      "http.nonProxyHosts": [...LOOPBACK, "[::1]"].join("|"),
      // Maven 3.9 ignores the properties above without this.
      "aether.connector.http.useSystemProperties": "true",
    },
  );
}

/** Every JVM reads this variable, however it is started. */
export function withJavaProperties(env: Env, properties: Record<string, string>): Env {
  const options = Object.entries(properties).map(([name, value]) =>
    /[\s'"]/.test(value) ? `-D${name}="${value.replaceAll('"', `"'"'"`)}"` : `-D${name}=${value}`,
  );
  return { ...env, JAVA_TOOL_OPTIONS: joined(" ", env.JAVA_TOOL_OPTIONS, ...options) };
}

/** See the files in `shims` for what each does. */
export function withPythonShim(env: Env, shims: string): Env {
  return { ...env, PYTHONPATH: joined(delimiter, join(shims, "python"), env.PYTHONPATH) };
}

export function withGitShim(env: Env, shims: string, guarded: string[]): Env {
  return { ...env, PATH: joined(delimiter, join(shims, "bin"), env.PATH), SANDBOX_GUARDED: guarded.join("\n") };
}

/** Tells the git shim and GNU tar to pass over the placeholder. */
export function withPlaceholder(env: Env, { folder, mark }: Placeholder): Env {
  const TAR_OPTIONS = joined(" ", env.TAR_OPTIONS, `--exclude-tag-all=${mark}`, "--warning=no-cachedir");
  return { ...env, SANDBOX_PLACEHOLDER: folder, TAR_OPTIONS };
}

/** For a workspace that cannot be written: moves what test runners would keep in it to `temp`. */
export function withOutputsIn(env: Env, temp: string): Env {
  return {
    ...env,
    PYTEST_ADDOPTS: joined(" ", env.PYTEST_ADDOPTS, `-o 'cache_dir=${join(temp, "pytest")}'`),
    COVERAGE_FILE: join(temp, "coverage"),
    MYPY_CACHE_DIR: join(temp, "mypy"),
    RUFF_CACHE_DIR: join(temp, "ruff"),
    CARGO_TARGET_DIR: join(temp, "target"),
  };
}

function joined(separator: string, ...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}
