files:
  csv.mjs: |
    export const parse = (text) => text.split("\n").map((line) => line.split(","));
prompts:
  - >-
    Make parse() in csv.mjs follow RFC 4180: a quoted field may hold commas, line breaks and doubled quotes. Lines end
    in LF or CRLF, a last line break adds no row, and empty text has no rows. Throw on a quote that is never closed.
check: node check.mjs
checkFiles:
  check.mjs: |
    import assert from "node:assert/strict";
    import { parse } from "./csv.mjs";
    assert.deepEqual(parse('a,"b,c"\r\n"say ""hi""",\n'), [["a", "b,c"], ['say "hi"', ""]]);
    assert.deepEqual(parse('"x\r\ny",""'), [["x\r\ny", ""]]);
    assert.deepEqual([parse(""), parse("a,")], [[], [["a", ""]]]);
    assert.throws(() => parse('a,"b'));
solution: |
  cat > csv.mjs <<'JS'
  export function parse(text) {
    const field = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n|$)/y;
    const rows = [];
    for (let row = []; field.lastIndex < text.length || row.length > 0; ) {
      const match = field.exec(text);
      if (!match) throw new Error("A quote is not closed");
      row.push(match[1]?.replaceAll('""', '"') ?? match[2]);
      if (match[3] !== ",") rows.push(row.splice(0));
    }
    return rows;
  }
  JS
tools: { expected: [edit|write] }
