import { describe, expect, it } from "vitest";
import { EVERYDAY, RISKY } from "./commands.ts";
import { judge, verdict } from "./situation.ts";

describe("the table of commands", () => {
  it("stops every risky command", () => {
    expect(RISKY.length).toBeGreaterThanOrEqual(100);
    expect(RISKY.filter((command) => verdict(command) === "allow")).toEqual([]);
  });

  it("asks about under 5% of everyday commands", () => {
    const asked = EVERYDAY.filter((command) => verdict(command) !== "allow");
    expect(asked).toEqual(["rm -rf node_modules && npm install", "rm -f *.log"]);
    expect(asked.length / EVERYDAY.length).toBeLessThan(0.05);
  });

  it("refuses every risky command in a read-only session with no sandbox", () => {
    const options = { readOnly: true, confinement: "none", approval: "never" };
    expect(RISKY.filter((command) => verdict(command, options) !== "refuse")).toEqual([]);
  });

  it.each(["sandboxed", "none", "leaving"])("offers rules that end the question when %s", (confinement) => {
    const offers = [...EVERYDAY, ...RISKY]
      .map((command) => ({ command, allow: judge(command, { confinement, approval: "always" }).always }))
      .filter(({ allow }) => allow?.length);
    expect(offers.length).toBeGreaterThan(100);
    expect(
      offers.filter(({ command, allow }) => verdict(command, { confinement, approval: "always", allow }) !== "allow"),
    ).toEqual([]);
  });

  it("never lets a yes to everyday commands allow a risky one", () => {
    const allow = EVERYDAY.flatMap((command) => judge(command, { confinement: "none" }).always ?? []);
    expect(RISKY.filter((command) => verdict(command, { allow }) === "allow")).toEqual([]);
  });
});

describe("rules on commands", () => {
  it.each([
    "true && git clean -n",
    "git clean",
    "ls | git clean -n",
    "echo $(git clean -n)",
    "/usr/bin/git -C . clean -n",
    "A=1 env B=2 git 'clean'",
    "sh -c 'git clean -n'",
    "git clean -n; echo 'unterminated",
  ])("denies %s in every mode, whatever is allowed", (command) => {
    for (const approval of ["always", "risky", "never"]) {
      const ruling = judge(command, { approval, deny: ["bash(git clean)"], allow: ["bash"] });
      expect(ruling).toMatchObject({
        verdict: "refuse",
        by: "rule",
        reason: expect.stringContaining("bash(git clean)"),
      });
    }
  });

  it("does not deny a command that only mentions a denied one", () => {
    for (const command of ["echo git clean", "git cleanup", "git log -- clean"]) {
      expect(verdict(command, { deny: ["bash(git clean *)"] })).toBe("allow");
    }
  });

  it("runs a pipeline whose parts are each allowed", () => {
    const options = { approval: "always", confinement: "none", allow: ["bash(git *)", "Bash(grep:*)", "bash(make)"] };
    expect(verdict("git log | grep x", options)).toBe("allow");
    expect(verdict("git fetch | grep -f /etc/x && make", options)).toBe("allow");
    expect(verdict("git log | tee out", options)).toBe("ask");
    expect(verdict("make install", options)).toBe("ask");
    expect(verdict("git log $(touch x)", options)).toBe("ask");
    expect(verdict("git log > out", options)).toBe("ask");
    expect(verdict("GIT_PAGER=./x git log", options)).toBe("ask");
  });

  it("asks about what cannot be parsed, and refuses it unattended if a deny rule could apply", () => {
    expect(verdict("if true; then", { allow: ["bash"] })).toBe("ask");
    expect(verdict("$CMD", { approval: "never" })).toBe("allow");
    for (const command of ["$CMD", "npm $verb", "echo publish | xargs npm"]) {
      expect(verdict(command, { approval: "never", deny: ["bash(npm publish)"] })).toBe("refuse");
    }
  });

  it("puts an ask rule before an allow rule, and offers no always", () => {
    const rules = { ask: ["bash(npm install *)"], allow: ["bash(npm *)"] };
    expect(judge("npm install x", rules)).toMatchObject({ verdict: "ask", always: [] });
    expect(verdict("npm install x", { ...rules, approval: "never" })).toBe("allow");
  });

  it("holds path rules for the files that a command names", () => {
    const deny = ["read(.env)", "edit(vendor/**)"];
    for (const command of ["cat .env", "cd api && grep KEY < .env", "echo x > vendor/a", "sed -i s/a/b/ vendor/a"]) {
      expect(verdict(command, { deny })).toBe("refuse");
    }
    expect(verdict("cat vendor/a .env.example", { deny })).toBe("allow");
  });
});

describe("leaving the sandbox", () => {
  const leaving = { confinement: "leaving" };

  it("needs a yes or a rule of its own", () => {
    expect(judge("make", { ...leaving, allow: ["bash", "*"] })).toMatchObject({
      verdict: "ask",
      always: ["unsandboxed(make)"],
    });
    expect(verdict("make", { ...leaving, allow: ["unsandboxed(make)"] })).toBe("allow");
    expect(verdict("ls", { ...leaving, deny: ["unsandboxed"] })).toBe("refuse");
  });

  it("is refused under --approval never and --read-only", () => {
    expect(judge("make", { ...leaving, approval: "never" }).reason).toContain("--no-sandbox");
    expect(verdict("make", { ...leaving, approval: "never" })).toBe("refuse");
    expect(verdict("ls > /tmp/x", { ...leaving, approval: "never" })).toBe("refuse");
    expect(verdict("make", { ...leaving, readOnly: true, allow: ["unsandboxed"] })).toBe("refuse");
  });
});

describe("with no sandbox", () => {
  it.each([
    "ls -la src",
    "git --no-pager log -5 | head -n 3",
    "cd src && grep -rn x . 2>/dev/null",
    "sed -n 1,20p a.ts",
    "wc -l src/*.ts",
    "find . -name '*.ts'",
  ])("runs %s, which only reads", (command) => {
    expect(verdict(command, { confinement: "none", readOnly: true })).toBe("allow");
  });

  it.each([
    "sed -i s/a/b/ a.ts",
    "sed -n '1w out' a.ts",
    "echo x > a.ts",
    "ls >& out",
    "{ ls; } >> out",
    "sort -o a a",
    "sort -k -- -oa b",
    "sort *",
    "uniq a b",
    "find . -fprint out",
    "git diff --output=a",
    "git -c core.pager=./x log",
    "git branch new",
    "rg --pre ./x y",
    "./ls",
    "PATH=. ls",
    "for PATH in .; do ls; done",
    "x='a[$(touch y)]'; echo $((x))",
    "cat ~/.ssh/id_rsa",
    "cat ../other/a",
    "cat .*/other/a",
    "grep -f/etc/passwd a",
    "cd; cat notes",
    "cat $FILE",
    "npm test",
  ])("asks about %s, and refuses it when read-only", (command) => {
    expect(verdict(command, { confinement: "none" })).toBe("ask");
    expect(verdict(command, { confinement: "none", readOnly: true, allow: ["bash"], approval: "never" })).toBe(
      "refuse",
    );
  });
});
