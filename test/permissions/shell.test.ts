import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { analyse } from "../../src/permissions/shell/analyse.ts";
import { judge, verdict } from "./situation.ts";

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Each puts a script where the shell would run it. */
const PLACES = [
  (s) => `true && { ${s}\n}`,
  (s) => `ls | ( ${s}\n)`,
  (s) => `echo "a $( ${s}\n) b"`,
  (s) => `x=$( ${s}\n)`,
  (s) => `a=(1 "$( ${s}\n)")`,
  (s) => `echo \${x:-$( ${s}\n)}`,
  (s) => `echo \${x/a/$( ${s}\n)}`,
  (s) => `echo $(( 1 + $( ${s}\n) ))`,
  (s) => `diff <( ${s}\n) b`,
  (s) => `ls > "$( ${s}\n)"`,
  (s) => `cat <<< "$( ${s}\n)"`,
  (s) => `[[ -n $( ${s}\n) ]]`,
  (s) => `if true; then :; elif ${s}\nthen :; fi`,
  (s) => `for i in $( ${s}\n); do :; done`,
  (s) => `while false; do ${s}\ndone`,
  (s) => `case x in y) ${s}\n;; esac`,
  (s) => `f() { ${s}\n}`,
  (s) => `export A=$( ${s}\n)`,
  (s) => `bash -ec ${quote(s)}`,
  (s) => `eval ${quote(s)}`,
  (s) => `timeout -s KILL 5 env A=1 sh -c ${quote(s)}`,
  (s) => `find . -exec sh -c ${quote(s)} \\;`,
];

const nested = (script) =>
  fc.array(fc.constantFrom(...PLACES), { maxLength: 4 }).map((places) => places.reduce((s, put) => put(s), script));

describe("shell analysis", () => {
  it("finds a denied command wherever it is nested", () => {
    fc.assert(
      fc.property(nested("git clean -n"), (command) => {
        expect(judge(command, { approval: "never", deny: ["bash(git clean)"] })).toMatchObject({ by: "rule" });
      }),
      { numRuns: 500 },
    );
  });

  it("never takes quoted text for a command", () => {
    fc.assert(
      fc.property(nested("git push"), (command) => {
        expect(verdict(`echo ${quote(command)}`, { deny: ["bash(git push)"] })).toBe("allow");
      }),
    );
  });

  it("reads quoted words as bash does", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab -*$`\"'\\;|&(){}#é\n"), minLength: 1, maxLength: 5 });
    const piece = fc.oneof(
      text.map(quote),
      text.map((t) => `"${t.replace(/[$`"\\]/g, "\\$&")}"`),
      text.map((t) => `x${t.replace(/[^ab]/g, "\\$&")}`),
      fc.constantFrom("$'\\x72\\155'", "$'\\t'"),
    );
    const words = fc.sample(fc.array(piece, { minLength: 1, maxLength: 3 }), 300).map((pieces) => pieces.join(""));
    const command = `printf '%s\\0' ${words.join(" ")}`;
    const printed = execFileSync("bash", ["-c", command], { encoding: "utf8" }).split("\0").slice(0, -1);
    expect(analyse(command).parts[0].words.slice(2)).toEqual(printed.map((text) => ({ text, kind: "literal" })));
  });

  it("judges any text without throwing", () => {
    const tokens = [
      ..." \n;|&()<>{}[]'\"`\\$#=*",
      "$(",
      "${",
      "<<",
      "((",
      "if",
      "do",
      "sh -c",
      "git",
      "rm",
      "-rf",
      "cd",
    ];
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...tokens), maxLength: 30 }), (command) => {
        expect(["allow", "ask", "refuse"]).toContain(verdict(command, { confinement: "none" }));
      }),
      { numRuns: 2000 },
    );
  });

  it.each([
    ["nested too deeply", `${"echo $(".repeat(5000)}x${")".repeat(5000)}`],
    ["nested too deeply", `${"env ".repeat(20)}ls`],
    ["over 10,000 words", "ls;".repeat(20_000)],
    ["over 1,000,000 characters", `echo ${"x".repeat(1_000_000)}`],
  ])("asks about a command that is %s", (why, command) => {
    expect(judge(command)).toMatchObject({
      verdict: "ask",
      reason: expect.stringMatching(new RegExp(`${why}|nesting`)),
    });
  });
});
