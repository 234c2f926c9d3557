import type { Outcome } from "../app/commands/command.ts";
import { table } from "../text/table.ts";
import { contextText } from "./report/context-text.ts";

/** A command's outcome for a front end that has only text. A choice becomes the commands to type. */
export function outcomeText({ text, diff = [], markdown, context, choose, draft, copy }: Outcome): string {
  const options = choose?.options.map(({ command, label, description = "", current }) => [
    current ? "*" : " ",
    command,
    label,
    description,
  ]);
  const files = diff.map(({ title, patch = "" }) => `${title}\n${patch}`.replace(/\n$/, ""));
  return [
    text,
    ...files,
    markdown,
    context && contextText(context),
    choose && options && `${choose.title}\n${table(options)}`,
    draft,
    copy,
  ]
    .filter(Boolean)
    .join("\n\n");
}
