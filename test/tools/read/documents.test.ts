import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withoutBase64 } from "../../../src/tools/read/base64.ts";
import { pdf } from "../../support/pdf.ts";
import { toolbox } from "../toolbox.ts";

const read = async (path, content, input = {}) => (await toolbox({ [path]: content })).call("read", { path, ...input });
const data = "iVBOR0+/".repeat(500);

describe("base64", () => {
  test.each([
    `<img src="data:image/png;base64,${data}"> after`,
    `url(data:font/woff2;base64,${data}) after`,
    `{ "plot": "${data}" } after`,
    `<image href="data:image/png;base64,${data.replace(/.{76}/g, "$&\r\n")}"/> after`,
  ])("is left out with a note, and lines keep their numbers: %#", async (line) => {
    const { text } = await read("page", `${line}\nlast\n`);
    expect(text).toMatch(/\[4,\d+ characters of base64 left out\][^A-Z]* after\nlast\n$/);
    expect(text.split("\n")).toHaveLength(line.split("\n").length + 2);
  });

  test("is not mistaken for other text", () => {
    for (const text of [`"${"ACGT".repeat(500)}"`, `"${"0a1f".repeat(500)}"`, data, "data:image/gif;base64,R0lGODlh"]) {
      expect(withoutBase64(text)).toBe(text);
    }
    fc.assert(fc.property(fc.string({ size: "large" }), (text) => withoutBase64(text) === text));
  });
});

describe("a notebook", () => {
  const notebook = (plot) => ({
    cells: [
      { cell_type: "markdown", source: "# Yield" },
      {
        cell_type: "code",
        source: ["a = 1\n", "plot(a)"],
        outputs: [
          { output_type: "stream", text: ["one\n"] },
          { output_type: "display_data", data: { "image/png": plot, "text/plain": ["<Figure>"] } },
          { output_type: "error", ename: "KeyError", evalue: "b", traceback: ["\x1b[31mKeyError\x1b[0m: b"] },
        ],
      },
    ],
  });
  const cells =
    "[Cell 1, markdown]\n# Yield\n[Cell 2, code]\na = 1\nplot(a)\n[Output]\none\n<Figure>\n[image/png left out]\nKeyError: b\n";

  test("reads as its cells, even with 20 MB of plots", async () => {
    for (const plot of [data, data.repeat(5000)]) {
      expect((await read("a.ipynb", `\ufeff${JSON.stringify(notebook(plot))}`)).text.replace(/.*\n/, "")).toBe(cells);
    }
  });

  test("that is not valid reads as text, without its plots", async () => {
    const { text } = await read("a.ipynb", `<<<<<<< HEAD\n${JSON.stringify(notebook(data))}`);
    expect(text).toMatch(/^<<<<<<< HEAD\n.*base64 left out/);
  });

  test("is not overwritten with its cells", async () => {
    const { call } = await toolbox({ "a.ipynb": JSON.stringify(notebook(data)) });
    const { text } = await call("read", { path: "a.ipynb" });
    expect((await call("write", { path: "a.ipynb", content: text })).text).toContain("not seen");
  });
});

describe("a PDF", () => {
  test("reads as its text, by page", async () => {
    expect((await read("report", pdf("Pears cost four.", "", "The end"), { offset: 2 })).text).toBe(
      "[Page 1]\nPears cost four.\n[Page 2 has no text]\n[Page 3]\nThe end\n",
    );
  });

  test("that is a scan, or damaged, says so", async () => {
    expect((await read("a.pdf", pdf(""))).text).toContain("it may be a scan");
    expect((await read("a.pdf", "%PDF-1.4\nnothing")).text).toMatch(/damaged.* \(Invalid PDF structure\.\)/);
  });
});
