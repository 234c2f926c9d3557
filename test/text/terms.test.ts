import fc from "fast-check";
import { expect, test } from "vitest";
import { terms } from "../../src/text/terms.ts";

test("an identifier gives itself and its parts", () => {
  expect(terms("parseHTTPReply(max_age)").join(" ")).toBe("parsehttpreply parse http reply max_age max age");
  expect(terms("Two URLs")).toEqual(["two", "urls"]);
});

test("Chinese is found by any two neighbouring characters, and Latin words inside it stand alone", () => {
  expect(terms("数据库迁移用Flyway执行")).toEqual(expect.arrayContaining(["数据", "据库", "迁移", "flyway", "执行"]));
  expect(terms("迁移")).toEqual(["迁移"]);
});

test("full-width and decomposed letters match their plain forms", () => {
  expect(terms("ＡＰＩ cafe\u0301")).toEqual(["api", "café"]);
});

test("ASCII gives the same terms beside other scripts as alone", () => {
  fc.assert(
    fc.property(fc.string(), (text) => {
      expect(terms(`${text} é`)).toEqual([...terms(text), "é"]);
    }),
  );
});
