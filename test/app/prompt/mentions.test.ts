import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { submit } from "../../../src/app/commands/submit.ts";
import { parseArguments } from "../../../src/frontends/arguments.ts";
import { promptIn } from "../../../src/frontends/print/prompt.ts";
import { startAgent } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";

async function attacher(files) {
  const { session } = await startAgent(files);
  const attach = async (line) =>
    (await submit(session, line, { commands: true, mentionsIn: line })).send.input.slice(1);
  return { session, attach };
}

test("a range attaches only those lines, however it is written", async () => {
  const text = "one\ntwo\nthree\nfour";
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  const { attach } = await attacher({ "a.ts": text, "my notes.md": utf16, Makefile: text, "b:1-2": "whole" });
  for (const mention of [
    "@a.ts:2-3",
    "(@a.ts:2-3).",
    "@a.ts:2-3的",
    "@a.ts#L2-L3",
    '@"my notes.md":2-3',
    "@Makefile:2-3,",
  ])
    expect(await attach(mention), mention).toMatchObject([
      { source: expect.stringMatching(/:2-3$/), text: "two\nthree\n" },
    ]);
  expect(await attach("@a.ts:1-1 @a.ts:4-99 @a.ts:2 @b:1-2")).toMatchObject([
    { text: "one\n" },
    { source: "a.ts:4-4", text: "four" },
    { source: "a.ts", text },
    { text: "whole" },
  ]);
  for (const range of ["5-6", "3-2", "0-2"]) await expect(attach(`@a.ts:${range}`)).rejects.toThrow("from 1 to 4");
});

test("a folder with its slash attaches its listing, without what .weftignore hides", async () => {
  const many = Object.fromEntries(Array.from({ length: 501 }, (_, n) => [`many/${n}`, ""]));
  const files = { "src/a.ts": "", "src/deep/b.ts": "", "src/key.pem": "", ".weftignore": "*.pem", ...many };
  const { session, attach } = await attacher(files);
  const listing = { source: "src/", text: expect.stringMatching(/^\[A folder of 2 entries.*\]\na.ts\ndeep\/$/) };
  expect(await attach("See @src/, @src, @/ and @gone/")).toMatchObject([listing]);
  expect((await attach("@many/"))[0].text).toMatch(/501 entries.*Only the first 500/s);
  const { workspace } = session.runtime.places;
  const { words, ...extras } = promptIn(parseArguments(["-p", "@many/../src/deep/"]), workspace);
  expect((await submit(session, words, { commands: false, ...extras })).send.input[1].source).toBe("src/deep/");
});

test("a dragged image is attached, as any terminal writes its path", async () => {
  const png = new PhotonImage(new Uint8Array(4), 1, 1).get_bytes();
  const name = "Ann's shot at 9.41\u202fAM (2).PNG";
  const folder = scratch({ [name]: png, "b.png": png, "page.png": "<html>", "a.txt": "text" });
  const path = join(folder, name);
  const { attach } = await attacher({});
  for (const word of [
    path.replace(/[ '()]/g, "\\$&"),
    `'${path.replace("'", "'\\''")}'`,
    `"${path}", please`,
    pathToFileURL(path).href,
    `What is in ${folder}/b.png?`,
    `See ${folder}/b.png.`,
    `@${folder}/b.png ${folder}/b.png`,
  ])
    expect(await attach(`${word} `), word).toMatchObject([{ type: "image", mimeType: "image/png" }]);
  const mixed = await attach(`@${folder}/a.txt ${folder}/b.png "${path}"`);
  expect(mixed.map(({ type }) => type)).toEqual(["image", "image", "attachment"]);
  expect(await attach(`${folder}/page.png ${folder}/a.txt ${folder}/gone.png https://x${folder}/b.png`)).toEqual([]);
});
