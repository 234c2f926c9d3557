import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse } from "../../src/parse/parse.ts";
import { decideCall, decideHost } from "../../src/permissions/decide.ts";
import { exactly, matchesPath, matchesWildcard } from "../../src/permissions/rules.ts";
import { permissionsSchema, sandboxSchema } from "../../src/permissions/settings.ts";
import { situation } from "./situation.ts";

describe("settings", () => {
  it.each([
    [{ deny: ["bash(git push"] }, 'deny.0 is not a rule: "bash(git push"'],
    [{ deny: ["git push"] }, "Write it like bash(git push *)"],
    [{ allow: ["ls", "bsh(ls)"] }, 'allow.1 is "bsh(ls)", but only bash'],
    [{ allow: ["bash()"] }, "empty pattern"],
    [{ deny: ["bash(curl * | sh)"] }, "one rule for each part"],
    [{ deny: ["read(*.{pem,key})"] }, "braces are not expanded"],
    [{ deny: ["host(https://example.com)"] }, "no scheme or path"],
    [{ denied: [] }, "has no key denied"],
  ])("says what is wrong with %j", (value, message) => {
    expect(parse(permissionsSchema, value).problems[0].message).toContain(message);
  });

  it("takes the spellings of other agents", () => {
    const value = { allow: ["Bash(npm run test:*)", "Write(docs/**)", "mcp__github__*", "Read"] };
    expect(parse(permissionsSchema, value)).toEqual({ value });
  });

  it("refuses a URL for a host", () => {
    expect(parse(sandboxSchema, { allowedHosts: ["https://example.com"] }).problems[0].message).toContain("no scheme");
  });
});

describe("patterns", () => {
  it("matches wildcards as a regular expression would", () => {
    const of = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
    fc.assert(
      fc.property(of("ab*"), of("ab"), (pattern, text) => {
        expect(matchesWildcard(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(text));
      }),
      { numRuns: 2000 },
    );
  });

  it("matches only the text itself with an exact pattern", () => {
    const text = fc.string({ unit: fc.constantFrom(..."a*\\"), maxLength: 4 });
    fc.assert(
      fc.property(text, text, (a, b) => matchesWildcard(exactly(a), a) && matchesWildcard(exactly(a), b) === (a === b)),
    );
  });

  it.each([
    ["src/**", "/project/src/a/b.ts", true],
    ["src/**", "/project/lib/src/b.ts", false],
    ["src/*.ts", "/project/src/a/b.ts", false],
    ["*.pem", "/project/a/.b/key.pem", true],
    ["*.pem", "/elsewhere/key.pem", false],
    ["./.env", "/project/api/.env", false],
    ["secrets/", "/project/a/secrets/x", true],
    ["~/notes", "/home/me/notes/a.md", true],
    ["../docs/**", "/docs/a.md", true],
    ["/etc/**/x", "/etc/x", true],
    ["**", "/project-two/a", false],
  ])("%s against %s is %s", (pattern, path, expected) => {
    expect(matchesPath(pattern, path, { workspace: "/project", home: "/home/me" })).toBe(expected);
  });
});

describe("tools that are not files or commands", () => {
  const decide = (kind, options) =>
    decideCall({ name: "mcp__db__query", kind, reads: [], writes: [] }, situation(options));

  it("asks unless the tool is marked read-only or a rule names it or its server", () => {
    expect(decide("read").verdict).toBe("allow");
    expect(decide("other")).toMatchObject({ verdict: "ask", always: ["mcp__db__query"] });
    for (const rule of ["mcp__db__query", "mcp__db", "mcp__db__*"]) {
      expect(decide("other", { allow: [rule] }).verdict).toBe("allow");
      expect(decide("read", { deny: [rule], approval: "never" }).verdict).toBe("refuse");
    }
    expect(decide("other", { allow: ["mcp__d"] }).verdict).toBe("ask");
  });

  it("refuses one that may write when read-only, and lets the model think", () => {
    expect(decide("other", { readOnly: true, allow: ["mcp__db"] }).verdict).toBe("refuse");
    expect(decide("think", { readOnly: true, approval: "always" }).verdict).toBe("allow");
    const remember = { name: "memory", kind: "think", reads: [], writes: [] };
    expect(decideCall(remember, situation({ approval: "always" }))).toMatchObject({ always: ["memory"] });
    expect(decideCall(remember, situation({ approval: "always", allow: ["memory"] })).verdict).toBe("allow");
    expect(decideCall(remember, situation({ readOnly: true })).verdict).toBe("refuse");
  });
});

describe("hosts", () => {
  it.each([
    ["api.example.com", 443, "allow"],
    ["API.Example.com.", 443, "allow"],
    ["example.com", 443, "ask"],
    ["notexample.com", 443, "ask"],
    ["api.example.com.example.org", 443, "ask"],
    ["bad.example.com", 443, "refuse"],
    ["localhost", 5432, "allow"],
    ["localhost", 22, "ask"],
  ])("%s:%i gets %s", (host, port, expected) => {
    const given = situation({ allowedHosts: ["*.example.com", "localhost:5432"], deny: ["host(bad.example.com)"] });
    expect(decideHost(host, port, given).verdict).toBe(expected);
    expect(decideHost(host, port, { ...given, approval: "never" }).verdict).toBe(
      expected === "refuse" ? "refuse" : "allow",
    );
  });
});
