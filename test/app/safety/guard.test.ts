import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createSafety } from "../../../src/app/safety/safety.ts";
import { openTrust, trustFolder } from "../../../src/app/safety/trust.ts";
import { put } from "../../support/scratch.ts";
import { POLICY, world } from "./world.ts";

function session({ places }, changes = {}, approve = undefined, readable = []) {
  const policy = { ...POLICY, ...changes, rules: { ...POLICY.rules, ...changes.rules } };
  const notices = [];
  const safety = createSafety({
    places,
    policy: () => policy,
    approve: () => approve,
    readable: () => readable,
    onNotice: (text) => notices.push(text),
  });
  onTestFinished(safety.close);
  const judge = (name, intent, signal = new AbortController().signal) =>
    safety.guard({ id: "c1", name }, { title: name, ...intent }, signal);
  const at = (path) => join(places.workspace, path);
  return {
    policy,
    notices,
    withheldIn: safety.withheldIn,
    judge,
    read: (path) => judge("read", { kind: "read", reads: [at(path)] }),
    write: (path, more) => judge("write", { kind: "edit", writes: [at(path)], ...more }),
    bash: (command) => judge("bash", { kind: "execute", command }),
  };
}

const verdicts = async (act, paths) =>
  (await Promise.all(paths.map((path) => act(path)))).map(({ verdict }) => verdict);
const all = (verdict, paths) => paths.map(() => verdict);

describe("file tools", () => {
  it("read and change the workspace without a question", async () => {
    const { read, write } = session(world());
    const paths = ["a.txt", "new/folder/b.txt", "..dots", ".gitignore", ".github/workflows/ci.yml", "a.txt/under"];
    expect(await verdicts(read, paths)).toEqual(all("allowed", paths));
    expect(await verdicts(write, paths)).toEqual(all("allowed", paths));
  });

  it.each(["risky", "never"])(
    "leave it, by real path, only to read with a yes, under --approval %s",
    async (approval) => {
      const here = world({ "outside/secret.txt": "s", "project-two/b.txt": "b" });
      symlinkSync("../outside", join(here.root, "project/folder"));
      symlinkSync("../outside/secret.txt", join(here.root, "project/file"));
      symlinkSync("../outside/not-yet", join(here.root, "project/dangling"));
      const { read, write, policy } = session(here, { approval }, () => ({ allow: "once" }));
      const paths = [
        "../outside/secret.txt",
        "../project-two/b.txt",
        "folder/secret.txt",
        "folder/new/x",
        "file",
        "dangling",
      ];
      const reads = await Promise.all(paths.map(read));
      expect(reads).toMatchObject(all(approval === "never" ? { verdict: "refused" } : { by: "user" }, paths));
      expect(await verdicts(write, paths)).toEqual(all("refused", paths));
      expect((await write("file")).reason).toMatch(/^file leads to .*secret.txt.*--allow-outside-workspace/);
      policy.allowOutsideWorkspace = true;
      expect(await verdicts(write, paths)).toEqual(all("allowed", paths));
    },
  );

  it("survive a loop of links", async () => {
    const here = world();
    symlinkSync("loop", join(here.root, "project/loop"));
    expect((await session(here).read("loop/x")).verdict).toBe("allowed");
  });

  it("may read a skill outside it, but not change it or follow its links", async () => {
    const here = world({ "skills/pdf/SKILL.md": "x", "other.txt": "x" });
    symlinkSync("../../other.txt", join(here.root, "skills/pdf/link"));
    const { read, write } = session(here, {}, undefined, [join(here.root, "skills/pdf")]);
    expect(await verdicts(read, ["../skills/pdf/SKILL.md", "../skills/pdf/link"])).toEqual(["allowed", "refused"]);
    expect((await write("../skills/pdf/SKILL.md")).verdict).toBe("refused");
  });

  it.each(["risky", "never"])("leave git's files and settings alone under --approval %s", async (approval) => {
    const here = world({ "project/.git/HEAD": "x" });
    symlinkSync(".git", join(here.root, "project/innocent"));
    const { write, policy } = session(here, {
      approval,
      allowOutsideWorkspace: true,
      rules: { allow: ["edit", "edit(**)"] },
    });
    const paths = [".git/hooks/pre-commit", ".GIT/config", "innocent/config", "sub/.git/config", ".weft/settings.json"];
    paths.push(".weftignore", ".mcp.json", ".vscode/tasks.json", "../home/.weft/trust.json", "../home/.bashrc");
    expect(await verdicts(write, paths)).toEqual(all("refused", paths));
    expect((await write(".mcp.json")).reason).toContain("add edit(./.mcp.json) to permissions.allow");
    policy.rules.allow = ["edit(./.mcp.json)"];
    expect((await write(".mcp.json")).verdict).toBe("allowed");
  });

  it("work in a workspace that lies under the weft home", async () => {
    const { places } = world({ "home/.weft/worktrees/one/a.txt": "x" });
    const { write } = session({ places: { ...places, workspace: join(places.weftHome, "worktrees/one") } });
    expect(await verdicts(write, ["a.txt", ".git", "../../trust.json"])).toEqual(["allowed", "refused", "refused"]);
  });

  it("do not read credentials unasked, even with the whole machine open", async () => {
    const { read } = session(world(), { allowOutsideWorkspace: true, approval: "never" });
    const paths = ["../home/.ssh/id_ed25519", "../home/.weft/auth.json", "../home/.aws/credentials"];
    expect(await verdicts(read, paths)).toEqual(all("refused", paths));
    expect((await read("../home/.keep")).verdict).toBe("allowed");
  });

  it("obey a deny rule under any name of the file", async () => {
    const here = world({ "project/.env": "KEY=1" });
    symlinkSync(".env", join(here.root, "project/alias"));
    const { read, write } = session(here, { approval: "never", rules: { deny: ["read(.env)"] } });
    const paths = [".env", "alias", "api/.ENV"];
    expect(await verdicts(read, paths)).toEqual(all("refused", paths));
    expect(await write(".env")).toMatchObject({ verdict: "refused", by: "rule" });
  });

  it("keep denied files and credentials out of a search of their folder", () => {
    const here = world();
    const names = ["project/a.txt", "project/key.pem", "home/.ssh/id_ed25519"];
    const withheld = (deny) => {
      const { withheldIn } = session(here, { allowOutsideWorkspace: true, rules: { deny } });
      return names.map((name) => withheldIn(here.root)(join(here.root, name)));
    };
    expect(withheld([])).toEqual([false, false, true]);
    expect(withheld(["read(*.pem)"])).toEqual([false, true, true]);
  });

  it("change nothing once the session turns read-only", async () => {
    const { write, policy } = session(world(), { approval: "never", rules: { allow: ["edit"] } });
    expect((await write("a.txt")).verdict).toBe("allowed");
    policy.readOnly = true;
    expect((await write("a.txt")).reason).toContain("--read-only");
  });
});

describe("questions", () => {
  it("show the change, and give the model the reason for a no", async () => {
    const questions = [];
    const { write } = session(world(), { approval: "always" }, (question) => {
      questions.push(question);
      return { allow: "no", reason: "use b.txt" };
    });
    const changes = [{ path: "a.txt", before: "one\n", after: "two\n" }];
    const decision = await write("a.txt", { preview: async () => changes });
    expect(decision).toEqual({ verdict: "refused", by: "user", reason: "The user said no: use b.txt" });
    expect(questions).toMatchObject([{ kind: "tool", callId: "c1", changes, always: ["edit(**)"] }]);
  });

  it("are refused with the rule and the flag when nobody is there", async () => {
    const decision = await session(world(), { sandbox: false }).bash("git push origin main");
    expect(decision).toMatchObject({ verdict: "refused", by: "nobody-to-ask" });
    expect(decision.reason).toContain("add bash(git push origin main) to permissions.allow, or pass --approval never");
  });

  it("remember always for this project alone, outside it, and forget once", async () => {
    const here = world({ "second/a.txt": "" });
    await session(here, { sandbox: false }, () => ({ allow: "once" })).bash("make lint");
    await session(here, { sandbox: false }, () => ({ allow: "always" })).bash("npm run build");
    const later = session(here, { sandbox: false });
    expect(await verdicts(later.bash, ["npm run build -- -w", "npm run other", "make lint"])).toEqual([
      "allowed",
      "refused",
      "refused",
    ]);
    const elsewhere = session({ places: { ...here.places, workspace: join(here.root, "second") } }, { sandbox: false });
    expect((await elsewhere.bash("npm run build")).verdict).toBe("refused");
    expect(readdirSync(here.places.workspace)).toEqual(["a.txt"]);
  });

  it("keep an always for the session, and the file as it is, when a later weft wrote it", async () => {
    const saved = '{ "version": 2 }';
    const here = world({ "home/.weft/approvals.json": saved });
    const { bash, notices } = session(here, { sandbox: false }, () => ({ allow: "always" }));
    expect([(await bash("make")).by, (await bash("make")).by]).toEqual(["user", "rule"]);
    expect(notices.at(-1)).toMatch(/not saved.*Upgrade weft/);
    expect(readFileSync(join(here.places.weftHome, "approvals.json"), "utf8")).toBe(saved);
  });

  it("end with the run, even if they are never answered", async () => {
    const cancel = new AbortController();
    const { judge } = session(world(), {}, () => new Promise(() => cancel.abort(new Error("cancelled"))));
    expect(await judge("deploy", { kind: "other" }, cancel.signal)).toMatchObject({ verdict: "refused" });
  });

  it("are not asked about an edit that would fail", async () => {
    const { write } = session(world(), { approval: "always" }, () => ({ allow: "once" }));
    const decision = await write("a.txt", { preview: () => Promise.reject(new Error("The text is not there")) });
    expect(decision).toMatchObject({ verdict: "refused", reason: "The text is not there" });
  });

  it.each([false, undefined, "yes", { allow: false }])("take %j for a no", async (answer) => {
    const { judge } = session(world(), {}, () => answer);
    expect(await judge("deploy", { kind: "other" })).toMatchObject({ verdict: "refused", by: "user" });
  });

  it("go on without saved approvals that hold a bad rule", async () => {
    const saved = JSON.stringify({ version: 1, projects: { "/a": ["bash(make"] } });
    const { read, notices } = session(world({ "home/.weft/approvals.json": saved }));
    expect((await read("a.txt")).verdict).toBe("allowed");
    expect(notices).toEqual([expect.stringMatching(/approvals.json: .* is not a rule/)]);
  });
});

describe("trust", () => {
  it("is decided by the nearest folder with an answer", () => {
    const { root, places } = world();
    const at = (path) => ({ ...places, workspace: join(root, path) });
    expect(openTrust(places, undefined).trusted).toBe(false);
    expect(existsSync(places.weftHome)).toBe(false);
    trustFolder(places);
    trustFolder(at("project/vendor"), false);
    const folders = ["project", "project/src/deep", "project/vendor/x", "project-two", "."];
    expect(folders.map((path) => openTrust(at(path), undefined).trusted)).toEqual([true, true, false, false, false]);
  });

  it("is read however the file was saved", () => {
    const { places } = world();
    const text = `\ufeff${JSON.stringify({ version: 1, folders: { [places.workspace]: true } }, null, 2).replaceAll("\n", "\r\n")}`;
    for (const encoding of ["utf8", "utf16le"]) {
      put(join(places.weftHome, "trust.json"), Buffer.from(text, encoding));
      expect(openTrust(places, undefined).trusted).toBe(true);
    }
  });

  it.each(["{ broken", '{ "version": 2, "folders": { "/": true } }'])(
    "is not given by, and does not overwrite, %s",
    (text) => {
      const { places } = world({ "home/.weft/trust.json": text });
      expect(openTrust(places, undefined).trusted).toBe(false);
      expect(() => trustFolder(places)).toThrow(/trust.json: /);
      expect(readFileSync(join(places.weftHome, "trust.json"), "utf8")).toBe(text);
    },
  );
});
