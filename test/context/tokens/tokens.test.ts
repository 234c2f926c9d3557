import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { CELL_COUNT } from "../../../src/context/tokens/character-kinds.ts";
import { estimateTokens, headWithin, mostTokens, tailWithin } from "../../../src/context/tokens/estimate.ts";
import { CELLS } from "../../../src/context/tokens/token-costs.ts";

// The estimate was fitted on none of these samples.

const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join("\n");
const noise = (length: number) => createHash("shake256", { outputLength: length }).update("seed").digest();
const orders = Array.from({ length: 20 }, (_, n) => ({
  id: 4100 + n * 37,
  customer: { name: ["Green Grocer", "Harbour Market", "The Corner Shop"][n % 3], active: n % 4 > 0 },
  items: [{ product: "pears", quantity: n + 2, price: 3.25 + n / 4 }],
  createdAt: `2026-03-${10 + n}T08:15:00Z`,
}));

const CLOSE = {
  English: `The harvest began a week late this year, because the spring had been cold and the pears were slow to ripen. We hired twelve pickers, most of whom had worked for us before, and started in the lower field where the sun arrives first. By the third day it was clear that the old scales could not be trusted: the same crate weighed two kilos more in the afternoon than it had in the morning.

Nobody wanted to stop, so we wrote down both figures and agreed to settle the difference later. That turned out to be a mistake. When the buyer's invoice arrived, it matched neither column, and it took an entire evening to work out why. Please check the new spreadsheet before Friday, and tell me if anything still looks wrong.`,
  German: `Die Ernte begann in diesem Jahr eine Woche später, weil das Frühjahr kalt gewesen war und die Birnen nur langsam reiften. Wir stellten zwölf Helfer ein, von denen die meisten schon früher bei uns gearbeitet hatten, und fingen auf dem unteren Feld an. Am dritten Tag zeigte sich, dass auf die alte Waage kein Verlass war: Dieselbe Kiste wog nachmittags zwei Kilo mehr als am Morgen.

Niemand wollte die Arbeit unterbrechen, also notierten wir beide Werte. Als die Abrechnung des Großhändlers eintraf, passte sie zu keiner der beiden Spalten. Bitte prüfe die neue Tabelle bis Freitag und ändere die Einstellungen der Lagerverwaltung erst, wenn alle Lieferscheine vollständig erfasst sind.`,
  Chinese: `今年的收获比往年晚了一个星期，因为春天太冷，梨熟得很慢。我们请了十二个工人，其中大多数以前在这里工作过。到了第三天，大家发现那台旧秤不可靠：同一箱水果，下午比上午重了两公斤。没有人愿意停下来，所以我们把两个数字都记了下来，打算以后再处理。

请帮我修改库存管理程序。读取配置文件的时候，如果文件不存在，应该使用默认设置，而不是直接报错。另外，导出报表的功能在数据量很大时非常慢，请先找出原因，再补充相应的单元测试。不要改变现有的接口，也不要删除任何历史记录。完成以后，用几句话说明你做了哪些改动。`,
  TypeScript: `import { readFile } from "node:fs/promises";

export type Crate = { id: string; variety: string; kilos: number };

/** Sums the weight of each variety, skipping crates that were never weighed. */
export async function totals(path: string): Promise<Map<string, number>> {
  const crates: Crate[] = JSON.parse(await readFile(path, "utf8"));
  const byVariety = new Map<string, number>();
  for (const { variety, kilos } of crates.filter((crate) => crate.kilos > 0)) {
    byVariety.set(variety, (byVariety.get(variety) ?? 0) + kilos);
  }
  if (byVariety.size === 0) throw new Error("No crates were weighed");
  return byVariety;
}`,
  Python: `import csv
from collections import defaultdict

class Ledger:
    """Keeps the weight picked by each worker."""

    def __init__(self, path, rate=0.42):
        self.rate = rate
        self.weights = defaultdict(float)
        with open(path, newline="", encoding="utf-8") as handle:
            for row in csv.DictReader(handle):
                self.weights[row["worker"]] += float(row["kilos"])

    def pay_for(self, worker):
        if worker not in self.weights:
            raise KeyError(f"unknown worker: {worker!r}")
        return round(self.weights[worker] * self.rate, 2)`,
  Go: `package orchard

// Ship sends every full crate, and stops at the first failure.
func (s *Store) Ship(ctx context.Context, crates []Crate) (int, error) {
\ts.mu.Lock()
\tdefer s.mu.Unlock()
\tsent := 0
\tfor i, crate := range crates {
\t\tif crate.Kilos < minWeight {
\t\t\tcontinue
\t\t}
\t\tif err := s.carrier.Send(ctx, &crate); err != nil {
\t\t\treturn sent, fmt.Errorf("crate %d: %w", i, err)
\t\t}
\t\tsent++
\t}
\treturn sent, nil
}`,
  "generated code": lines(150, (n) => `export const crateWeight${n} = measure("row4", ${n * 6007});`),
  "indented JSON": JSON.stringify(orders, null, 2),
  "compact JSON": JSON.stringify(orders),
  base64: noise(6000).toString("base64"),
  hex: noise(3000).toString("hex"),
};

// Other scripts, and texts of so few distinct words that their errors do not cancel.
const ROUGH = {
  "a file listing": lines(
    40,
    (n) => `-rw-r--r-- 1 pat staff ${(n * 7717) % 90_000} Mar ${10 + (n % 19)} 08:${10 + n} report-${n}.csv`,
  ),
  "a licence": readFileSync(new URL("../../../LICENSE", import.meta.url), "utf8"),
  Japanese:
    "今年は春が寒かったので、梨の収穫が一週間遅れました。設定ファイルが見つからない場合は、エラーにせず既定の値を使ってください。変更が終わったら、テストを実行して結果を教えてください。",
  Korean:
    "올해는 봄이 추워서 배 수확이 일주일 늦어졌습니다. 설정 파일이 없으면 오류를 내지 말고 기본값을 사용해 주세요. 수정이 끝나면 테스트를 실행하고 결과를 알려 주세요.",
  Russian:
    "В этом году весна была холодной, и сбор груш начался на неделю позже. Если файла настроек нет, используйте значения по умолчанию, а затем запустите тесты и сообщите результат.",
  emoji: "🍐 picked ✅ weighed 🚚 shipped 🎉🎉 all done 👍 thanks 🙏 🌧️ rain tomorrow 😅",
};

const ratio = (text: string) => estimateTokens(text) / countTokens(text);

test.each(Object.entries(CLOSE))("the estimate for %s is within a tenth of o200k_base", (_, text) => {
  expect(Math.abs(ratio(text) - 1)).toBeLessThan(0.1);
});

test.each(Object.entries(ROUGH))("the estimate for %s is within a quarter", (_, text) => {
  expect(Math.abs(ratio(text) - 1)).toBeLessThan(0.25);
});

test.each([..." \n=-x0中😀\0"])("a long run of %j is within a factor of three", (character) => {
  expect(Math.abs(Math.log(ratio(character.repeat(2000))))).toBeLessThan(Math.log(3));
});

test("Han characters and base64 cost several times as much as prose of the same length", () => {
  const thousand = (text: string) => estimateTokens(text.repeat(5).slice(0, 1000));
  expect(thousand(CLOSE.Chinese)).toBeGreaterThan(2.5 * thousand(CLOSE.English));
  expect(thousand(CLOSE.base64)).toBeGreaterThan(2.5 * thousand(CLOSE.English));
});

test("the table of costs was fitted to today's kinds of character", () => {
  expect(CELLS).toHaveLength(CELL_COUNT);
});

test("a head or a tail fits its budget and splits no character, and text that fits is kept whole", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", size: "medium" }), fc.nat(200), (text, tokens) => {
      const [start, end] = [headWithin(text, tokens), tailWithin(text, tokens)];
      expect([text.startsWith(start), text.endsWith(end), start.isWellFormed(), end.isWellFormed()]).not.toContain(
        false,
      );
      expect(Math.max(estimateTokens(start), estimateTokens(end))).toBeLessThanOrEqual(tokens);
      expect([start === text, end === text]).toEqual(Array(2).fill(estimateTokens(text) <= tokens));
    }),
  );
});

test("a head or a tail uses its budget, even where the rest of the text is far denser", () => {
  const prose = CLOSE.English.repeat(10);
  expect(estimateTokens(headWithin(prose + CLOSE.base64, 1000))).toBeGreaterThan(990);
  expect(estimateTokens(tailWithin(CLOSE.base64 + prose, 1000))).toBeGreaterThan(990);
});

test("no text is estimated above its bound", () => {
  fc.assert(fc.property(fc.string({ unit: "binary" }), (text) => estimateTokens(text) <= mostTokens(text)));
});
