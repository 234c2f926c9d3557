import { readFileSync } from "node:fs";
import { join } from "node:path";
import { docsFolder } from "../app/settings/places.ts";
import { packageRoot } from "../host/paths.ts";
import { table } from "../text/table.ts";
import { FLAG_NAMES, flagNamed, SUBCOMMANDS } from "./flags.ts";

export function versionText(): string {
  const { version }: { version: string } = JSON.parse(readFileSync(join(packageRoot(), "package.json"), "utf8"));
  return version;
}

export function helpText(): string {
  const commands = [
    ["  weft [prompt]", "Work in the terminal"],
    ["  weft -p [prompt] [@file]", "Do one task. Piped input is attached, or is the prompt"],
    ...Object.values(SUBCOMMANDS).map(({ usage, help }) => [`  weft ${usage}`, help]),
  ];
  const rows = [["Usage"], ...commands];
  let lastGroup = "";
  for (const name of FLAG_NAMES) {
    const { group, short, value, help } = flagNamed(name);
    if (group !== lastGroup) rows.push([], [group]);
    lastGroup = group;
    rows.push([`  ${short ? `${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`, help]);
  }
  return [
    "weft, a coding agent that explains every token",
    table(rows),
    `Exit status: 0 done, 1 failed or stopped short, 2 wrong usage or settings, 130 interrupted.\nThe manual is in ${docsFolder()}`,
  ].join("\n\n");
}
