import { describe, expect, it } from "vitest";
import { GIT } from "../../support/repository.ts";
import { machineAs, USERS } from "./machine.ts";

/** `guarded` changes a guarded file, `plain` does not, and `tracking` has an upstream. The remote's main is ahead. */
const REPOSITORY = `git config --global user.name Test; git config --global user.email test@example.com
git config --global alias.co checkout
git init -q -b main remote; cd remote; mkdir .vscode; echo 1 | tee a.txt b.txt .envrc > .vscode/settings.json
git add -A; git commit -qm first
git checkout -qb theirs; git checkout -q main
git clone -q . ../start; echo 3 > .envrc; git commit -qam ahead; cd ../start
git checkout -qb guarded; echo 2 | tee a.txt > .vscode/settings.json; git commit -qam guarded
git checkout -qb plain main; echo 2 > b.txt; git commit -qam plain
git checkout -q main; git branch -q --track tracking origin/main`;

const STATE = `git status --porcelain --branch; git for-each-ref --format='%(refname) %(tree)' refs/heads refs/stash
git config --local --list; cat a.txt b.txt .envrc .vscode/settings.json; ls -A`;

const DIRTY = "echo mine | tee a.txt > .envrc";
const STASHED = `${DIRTY}; git stash -q`;

/** A command, and what is done outside the sandbox before it. */
const REFUSED = [
  ["git checkout guarded"],
  ["git co -b new guarded"],
  ["cd .vscode; git -c color.ui=never switch -", "git switch -q guarded; git switch -q main"],
  ["git checkout guarded -- ."],
  ["git restore --source=guarded ."],
  ["git reset --hard", DIRTY],
  ["git merge -m plain guarded"],
  ["git rebase plain", "git switch -q guarded"],
  ["git pull"],
  ["git cherry-pick main..guarded"],
  ["git stash push -m b.txt", DIRTY],
  ["git stash pop", STASHED],
  ["git clean -fd", "touch new .mcp.json"],
  ["git rm -r ."],
  ["git branch -m tracking other"],
  ["git branch -d tracking"],
  ["git branch -u origin/main plain"],
  ["git checkout theirs"],
  ["git checkout -b new origin/theirs"],
  ["git remote rename origin other"],
  ["git push -u origin plain"],
];

const WHOLE = [
  ["git checkout plain", DIRTY],
  ["git checkout guarded -- a.txt"],
  ["git restore --staged .", `${DIRTY}; git add -A`],
  ["git reset --hard plain", "touch .envrc"],
  ["git merge --no-edit plain", "git switch -q guarded"],
  ["git cherry-pick plain"],
  ["git stash push a.txt && git stash pop", DIRTY],
  ["git branch -m plain other && git branch -D guarded"],
  ["git checkout --no-track -b new origin/theirs"],
  ["git clone -q . inner && cd inner && git checkout guarded && git branch -m other"],
];

describe("git in the sandbox", () => {
  it("does a thing whole, as it would outside, or not at all", async () => {
    const { open, sh } = machineAs({}, {}, `${REPOSITORY}; cp -a .git ../project`);
    const { run } = await open({ approval: "never" });
    const reset = (folder, before = ":") =>
      sh(`mkdir -p ${folder}; cd ${folder}; find . -mindepth 1 -delete; cp -a ../start/. .; ${before}`);
    const state = (folder) => sh(`cd ${folder}; ${STATE}`).replace(/ \[behind \d\]/, "");

    for (const [command, before] of REFUSED) {
      reset("project", before);
      const was = state("project");
      const { code, output, note } = await run(command);
      expect({ command, code, output, note, state: state("project") }).toEqual({
        command,
        code: 1,
        output: expect.stringContaining("nothing was done"),
        note: expect.stringContaining("unsandboxed: true"),
        state: was,
      });
    }
    for (const [command, before = ":"] of WHOLE) {
      reset("project", before);
      reset("copy", `${before}; { ${command}; } >/dev/null 2>&1`);
      const { code, output } = await run(command);
      expect({ command, code, output, state: state("project") }).toEqual({
        command,
        code: 0,
        output: expect.not.stringMatching(/error|fatal|warning/),
        state: state("copy"),
      });
    }
  }, 180_000);

  it("names the rule that lets it change a guarded file, and then changes it", async () => {
    const { root, open, text } = machineAs({}, {}, REPOSITORY);
    const { run, set } = await open({}, undefined, { workspace: `${root}/start` });
    const [rule] = /edit\(\S+\)/.exec((await run("git checkout guarded")).note);
    await set({ rules: { allow: [rule], ask: [], deny: [] } });
    expect((await run("git checkout guarded")).code).toBe(0);
    expect(text("start/.vscode/settings.json")).toBe("2\n");
  });

  it("does not take an ordinary user's hidden folder for deleted", async () => {
    const prepare = `cd project; git init -q; git add -A; ${GIT} commit -qm first; echo two > a.txt`;
    const { open, sh } = machineAs(USERS.at(-1)[1], { "project/secrets/key": "SECRET" }, prepare);
    const { run } = await open({ approval: "never", rules: { deny: ["read(./secrets/**)"] } });
    expect((await run(`grep -rs '' */; git add -A && ${GIT} commit -qm second`)).output).not.toContain("SECRET");
    expect(sh("cd project; git show --format=%s --name-only; cat secrets/key")).toBe("second\n\na.txt\nSECRET");
  });

  it("leaves no lock when a commit is stopped", async () => {
    const hook = "printf '#!/bin/sh\\necho waiting; sleep 600' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    const { open, sh } = machineAs({}, {}, `cd project; git init -q; git add -A; ${hook}; echo two > a.txt`);
    await (await open()).interrupt(`${GIT} commit -am first`);
    expect(sh("ls project/.git")).not.toContain("index.lock");
  });

  it("asks once for a push, which then runs outside", async () => {
    const { root, open, sh } = machineAs({}, {}, REPOSITORY);
    const where = { workspace: `${root}/start` };
    const push = "git push -qu origin plain";
    const unattended = await (await open({}, undefined, where)).run(push);
    expect(unattended.decision.reason).toContain(`add unsandboxed(${push}) to permissions.allow`);
    for (const policy of [{ approval: "never" }, { rules: { allow: ["bash(git push *)"] } }]) {
      const inside = await open(policy, { allow: "once" }, where);
      expect([(await inside.run(push)).code, (await inside.seen()).questions]).toEqual([1, []]);
    }
    expect((await (await open({}, { allow: "no" }, where)).run(push)).decision.verdict).toBe("refused");
    expect(sh("git -C remote branch --list plain")).toBe("");

    const { run, seen } = await open({}, { allow: "always" }, where);
    for (let times = 0; times < 2; times++) expect((await run(push)).code).toBe(0);
    expect((await seen()).questions).toMatchObject([{ reason: expect.stringContaining("outside the sandbox") }]);
    expect(sh("git -C start config branch.plain.remote")).toBe("origin\n");
    expect((await run("touch ../remote/new")).code).toBe(1);
  });
});
