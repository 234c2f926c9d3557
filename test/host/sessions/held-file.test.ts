import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { scratch } from "../../support/scratch.ts";
import { said, words } from "./drafts.ts";

function replace(file: string, text: string) {
  writeFileSync(`${file}.new`, text);
  renameSync(`${file}.new`, file);
}
const textOf = (file: string) => readFileSync(file, "utf8");

test.each<[string, (file: string) => void, string[], RegExp]>([
  ["removed", (file) => rmSync(file), ["apples", "pears"], /removed/],
  [
    "removed with its folders",
    (file) => rmSync(join(file, "../.."), { recursive: true }),
    ["apples", "pears"],
    /removed/,
  ],
  ["edited", (file) => replace(file, textOf(file).replace("apples", "figs").trimEnd()), ["figs", "pears"], /edited/],
  [
    "replaced by an older copy",
    (file) => replace(file, textOf(file).replace(/.*\n$/, "")),
    ["apples", "pears"],
    /replaced/,
  ],
  ["replaced by another file", (file) => replace(file, "notes"), ["apples", "pears"], /replaced/],
  ["emptied", (file) => truncateSync(file), [], /shortened/],
])("a session whose file is %s goes on being saved, and says so", (_, accident, kept, warning) => {
  const store = fileStore(scratch());
  const log = store.create("/");
  log.append(said("apples"));
  log.append(said("pears"));
  const file = log.file as string;
  accident(file);
  log.append(said("plums"));
  log.append(said("quinces"));
  expect(log.warnings).toEqual([expect.stringMatching(warning)]);
  expect(existsSync(`${file}.lock`)).toBe(true);
  log.close();
  expect(words(store.peek(file).recent())).toEqual([...kept, "plums", "quinces"]);
  expect(readdirSync(dirname(file))).toHaveLength(warning.test("replaced") ? 2 : 1);
});

test("a cut is noticed in a file that another program has added to before", () => {
  const log = fileStore(scratch()).create("/");
  log.append(said("apples"));
  const file = log.file as string;
  appendFileSync(file, "\n".repeat(1000));
  const { size } = statSync(file);
  log.append(said("pears"));
  truncateSync(file, size);
  log.append(said("plums"));
  log.close();
  expect(log.warnings).toEqual([expect.stringMatching(/shortened/)]);
});
