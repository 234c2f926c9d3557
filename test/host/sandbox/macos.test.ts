import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { explainFailure } from "../../../src/host/sandbox/hints.ts";
import { startMac } from "../../../src/host/sandbox/macos.ts";
import { repositoryNames } from "../../../src/permissions/sandbox-needs.ts";
import { analyse } from "../../../src/permissions/shell/analyse.ts";
import { scratch } from "../../support/scratch.ts";

// Only a Mac can run a Seatbelt profile. These tests read the one that would be given to it.

async function profileFor(command, changes = {}) {
  const workspace = scratch({ "old/.git/config": "", "src/a.txt": "" });
  const platform = await startMac({ workspace, env: {} }, scratch(), async () => undefined);
  onTestFinished(() => platform.close());
  const { args, env } = await platform.confine(
    { program: "/bin/sh", args: ["-c", command], env: {} },
    {
      writable: [workspace],
      guarded: [join(workspace, ".vscode/tasks.json")],
      unreadable: [],
      allowedHosts: [],
      newRepositories: repositoryNames(analyse(command).parts).map((name) => join(workspace, name)),
      ...changes,
    },
  );
  const words = execFileSync("sh", ["-c", `printf '%s\\0' ${args[1]}`], { encoding: "utf8" }).split("\0");
  const profile = words[words.indexOf("-p") + 1];
  const lifted = [...profile.matchAll(/\(allow file-write\* file-write-create .*"(.*)"\)\)/g)];
  return { profile, env, lifted: lifted.map(([, path]) => path.slice(workspace.length + 1)) };
}

it("lets only a repository that the command makes have git's config and editors' settings", async () => {
  const cloned = await profileFor("git clone https://example.com/team/shop.git");
  expect(cloned.profile).toContain(".git/config");
  expect(cloned.lifted).toContain("shop");
  expect((await profileFor("npx create-vite my-app")).lifted).toContain("my-app");
  const { lifted } = await profileFor("git init old; git init src; git init .vscode; git init src/.idea; git init ..");
  expect(lifted.filter((name) => name !== "init")).toEqual([".git", "src/.git"]);
  expect((await profileFor("mkdir shop")).lifted).toEqual([]);
});

it("opens trustd only by the setting that the hint names", async () => {
  expect((await profileFor("go get")).profile).not.toContain("trustd");
  expect((await profileFor("go get", { allowTrustd: true })).profile).toContain("com.apple.trustd.agent");
  expect(explainFailure("tls: failed to verify certificate: x509: OSStatus -26276", {})).toContain(
    "sandbox.allowTrustd",
  );
});

it("gives the JVM the agent that knows the proxy's password", async () => {
  expect((await profileFor("mvn test")).env.WEFT_JAVA).toMatch(/^-javaagent:.*\.jar /);
});
