import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { PageData } from "../../src/report/page/types.ts";
import { stage } from "../support/command.ts";

/** Writes the page for a session file with the real command, and gives its path. */
export async function pageFor(file: string) {
  const { weft, workspace } = await stage();
  expect((await weft(["context", "--session", file, "--html", "report.html"])).code).toBe(0);
  return join(workspace, "report.html");
}

export const dataIn = (page: string): PageData =>
  JSON.parse(/id="data">(.*?)<\/script>/s.exec(readFileSync(page, "utf8"))[1]);
