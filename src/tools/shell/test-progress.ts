import { counted } from "../../text/strings.ts";
import { countBreaks } from "../limits.ts";

/** Fewer rows than this cost little, and show the model that its new test ran. */
const LEAST_ROWS = 8;

const anyLine = (patterns: RegExp[], flags: string): RegExp =>
  new RegExp(`^(?:${patterns.map(({ source }) => source).join("|")})`, flags);

/** A runner's totals. Without them the text may be a document that looks like a run, or a run that hung. */
const TOTALS = anyLine(
  [
    /[= ]*\d+ (?:passed|failed)\b.* in [\d.]+s/, // pytest
    /Ran \d+ tests? in /, // unittest
    / *Tests:? +\d+ (?:passed|failed|skipped)/, // Jest, Vitest
    / *\d+ (?:passing|passed) \(/, // Mocha, Playwright
    /[#ℹ] pass +\d+$/, // node --test, TAP
    /(?:ok {2}|FAIL)\t\S+\t/, // go test
    /test result: /, // cargo test
    /\[\w+\] Tests run: \d+.*Skipped: \d+$/, // Maven
    /\d+ examples, \d+ failures?/, // RSpec
  ],
  "m",
);

/** The rows that say only that tests ran and did not fail. */
const PROGRESS = anyLine(
  [
    /(?:\S+\.py )?[.sx]+ *\[ *\d+%\]\n|\.[.sx*]{19,}\n/, // pytest, and other runners' dots
    /\S+::.* PASSED(?: +\[ *\d+%\])?\n/, // pytest -v
    /test.* \.\.\. ok\n/, // unittest -v, cargo test
    / *[✓✔√] .*\n| ?PASS +\S+\.\w+(?: \(.*\))?\n/, // Jest, Vitest, Mocha, Playwright
    /(?: *# Subtest: .*\n)? *ok \d+ [^#\n]*\n(?: +---\n(?: +(?:duration_ms|type): .*\n)+ +\.\.\.\n)?/, // node --test, TAP
    /# (?!tests |pass |fail |ok$).*\n(?=(?:ok \d+ [^#\n]*\n)+(?:# |\n))/, // tape: a test's name, if all of it passed
    // `go test -v` prints a test's log under its RUN row, which then has to stay.
    /=== (?:RUN|PAUSE|CONT|NAME) .*\n(?==== | *--- PASS)| *--- PASS: .*\n/,
    /ok {2}\t\S+\t(?:[\d.]+s|\(cached\))\n|\? {3}\t\S+\t\[no test files\]\n/, // go test
    /\[INFO\] Running [\w.$]+\n(?=\[INFO\] Tests run)|\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, .* in [\w.$]+\n/, // Maven
  ],
  "gm",
);

/** The report of a failure, which may quote anything. Jest's ends at the next file's row, and the others' at the end. */
const FAILURE_REPORT =
  /^ +● [\s\S]*?(?=^ ?(?:PASS|FAIL) |(?![\s\S]))|^(?:=+ (?:FAILURES|ERRORS) =+|={70}|⎯+ Failed .*|(?:✖ failing tests|[Ff]ailures):| +\d+ failing| +1\) .*─)$[\s\S]*/gm;

/** A test run's output with its rows of progress counted. Failures, logs and totals stay whole. */
export function withoutTestProgress(output: string): string {
  if (!TOTALS.test(output)) return output;
  const reports = Array.from(output.matchAll(FAILURE_REPORT), ({ index, 0: text }) => ({
    index,
    end: index + text.length,
  }));
  let kept = "";
  let [at, rows, notePlace] = [0, 0, 0];
  for (const { index, 0: row } of output.matchAll(PROGRESS)) {
    if (reports.some((report) => report.index <= index && index < report.end)) continue;
    if (!rows) notePlace = index;
    kept += output.slice(at, index);
    rows += countBreaks(row);
    at = index + row.length;
  }
  if (rows < LEAST_ROWS) return output;
  const note = `[${counted(rows, "line")} of passing tests left out]\n`;
  return kept.slice(0, notePlace) + note + kept.slice(notePlace) + output.slice(at);
}

/** Adds to the note of `withoutTestProgress` how to get the whole output. Undefined if the text has no such note. */
export function withAdviceInNote(text: string, advice: string): string | undefined {
  const advised = text.replace(/(?<=^\[[\d,]+ lines of passing tests left out)\]$/m, () => `; ${advice}]`);
  return advised === text ? undefined : advised;
}
