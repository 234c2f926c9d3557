import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decode } from "../../../src/host/text/encoding.ts";

const SAMPLES = {
  gb18030: ["中", "# 中文", "规则", "x=1 // 初始化变量", "提交前必须运行测试。", "使用pnpm安装", "张三,北京"],
  "windows-1252": [
    "café",
    "Größe ändern",
    "Äpfel und Öl",
    "não, informação",
    "it’s “fine” – 5 €",
    "20°C ±1",
    "crème brûlée",
    "¿Qué?",
    "ÉTÉ",
  ],
  shift_jis: ["日本語", "// テストを実行する", "設定ファイル", "テスト"],
  big5: ["這是中文", "# 請先執行測試", "設定檔案的名稱"],
  "euc-kr": ["안녕하세요", "# 테스트를 실행합니다"],
  "windows-1251": ["Привет, мир", "# запустить тесты перед коммитом"],
  "utf-16le": ["ab", "Use tabs.\r\n", "# 规则\n提交前必须运行一次测试。\n"],
  "utf-16be": ["ab", "Use tabs.\r\n", "# 规则\n提交前必须运行一次测试。\n"],
};

test.each(Object.entries(SAMPLES).flatMap(([encoding, texts]) => texts.map((text) => [encoding, text])))(
  "short unmarked %s is read rightly: %j",
  (encoding, text) => {
    expect(decode(iconv.encode(text, encoding))).toEqual({ text, encoding, bomLength: 0, guess: encoding });
  },
);

test.each(Object.entries(SAMPLES).filter(([encoding]) => !encoding.startsWith("utf")))(
  "one comment in %s is read rightly among pages of ASCII code",
  (encoding, texts) => {
    const code = "export function total(items) {\n  return items.length;\n}\n".repeat(5000);
    const text = `${code}// ${texts.at(-1)}\n${code}`;
    expect(decode(iconv.encode(text, encoding)).text === text).toBe(true);
  },
);

test("UTF-8 and a byte order mark are no guess", () => {
  for (const bytes of [Buffer.from("é中"), iconv.encode("é中", "utf-16le", { addBOM: true })]) {
    expect(decode(bytes).guess).toBeUndefined();
  }
});

test.each(["utf-8", "utf-16le", "utf-16be"])("the mark of %s is taken off", (encoding) => {
  expect(decode(iconv.encode("é中😀", encoding, { addBOM: true }))).toMatchObject({ text: "é中😀", encoding });
});

test("a stray NUL does not make source code binary", () => {
  const text = 'export const key = (parts) => parts.join("\0");\n';
  expect(decode(Buffer.from(text))?.text).toBe(text);
});

test("UTF-8 stays UTF-8 when it is cut in a character or holds a stray byte", () => {
  expect(decode(Buffer.from(`${"a".repeat(5000)}中`).subarray(0, -1)).encoding).toBe("utf-8");
  expect(decode(Buffer.concat([Buffer.from("提交前运行"), Buffer.of(0xff), Buffer.from("测试")])).text).toBe(
    "提交前运行\ufffd测试",
  );
});

test.each([
  "\x7fELF\x02\x01\x01\0\0\0\0\0",
  "\0\0\0\0",
  "\x01\0\x02\0\x03\0\x04\0\x05\0",
  "\xff\xfe\0\0a\0\0\0",
  "a\0b",
])("%j is binary", (bytes) => {
  expect(decode(Buffer.from(bytes, "latin1"))).toBeUndefined();
});
