import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import "../../support/seed.ts";
import { claudeTranscript, codexRollout, jsonLines, zstdFrame } from "../../support/transcripts.ts";
import { read } from "./reading.ts";

const claude = claudeTranscript();
claude.user("Grüße\u2028你好");
claude.call("Read", { file_path: "a" }, "1\tone");
claude.compact("Short.");
claude.reply("Hello.");

const codex = codexRollout();
codex.prompt("Grüße\u2028你好");
codex.call("a", "exec_command", { cmd: "ls" });
codex.count();
codex.output("a", "a.txt");
codex.answer("Hello.");
codex.count();

describe.each([
  ["Claude Code", claude],
  ["Codex", codex],
])("a file of %s's", (_, { text, lines }) => {
  test.each(
    Object.entries({
      "with a byte order mark and CRLF": `\ufeff${text().replaceAll("\n", "\r\n\r\n")}`,
      "with no last line end": text().trimEnd(),
      "as UTF-16": Buffer.from(`\ufeff${text()}`, "utf16le"),
      "compressed with Zstandard": zstdFrame(text()),
      "compressed with gzip": gzipSync(text()),
    }),
  )("reads the same %s", (_, saved) => {
    expect(read(saved)).toEqual(read(text()));
  });

  test("names a damaged line, and goes on after it", () => {
    const { story, warnings } = read(text().replace("\n", '\n{"type":"us\n'));
    expect(story).toEqual(read(text()).story);
    expect(warnings).toEqual(["session.jsonl:2: this line is damaged or cut short, and was skipped."]);
  });

  test("that is compressed and cut short says where it ends", () => {
    const { story, warnings } = read(zstdFrame(text() + " ".repeat(2000)).subarray(0, -100));
    expect(story).toEqual(read(text()).story);
    expect(warnings).toEqual([expect.stringMatching(/^session.jsonl:\d+: the file cannot be read past/)]);
  });

  test("is read to its end whatever a field holds", () => {
    fc.assert(
      fc.property(fc.nat(250), fc.jsonValue({ maxDepth: 2 }), (target, junk) => {
        let field = 0;
        const spoilt = JSON.stringify(lines, (key, value) => (/\D/.test(key) && field++ === target ? junk : value));
        const { totals, warnings } = read(jsonLines(JSON.parse(spoilt)));
        expect(Object.values(totals).every(Number.isFinite)).toBe(true);
        expect(warnings).toEqual([]);
      }),
    );
  });
});

test("JSON lines of some other kind are no transcript", () => {
  expect(read('{"level":"info","type":"user"}\n').header).toBeUndefined();
});
