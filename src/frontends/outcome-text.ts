import type { Outcome } from "../app/commands/command.ts";
import { eventsOf } from "../loop/events.ts";
import { textOf } from "../model/messages.ts";
import { stopText } from "../report/stop-text.ts";
import { oneLine } from "../text/strings.ts";
import { table } from "../text/table.ts";
import { contextText } from "./report/context-text.ts";

/** A command's outcome for a front end that has only text. A choice becomes the commands to type. */
export function outcomeText({ text, diff = [], markdown, steps, context, choose, draft, copy }: Outcome): string {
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
    steps && stepsText(steps),
    context && contextText(context),
    choose && options && `${choose.title}\n${table(options)}`,
    draft,
    copy,
  ]
    .filter(Boolean)
    .join("\n\n");
}

const RESULT_CHARACTERS = 200;

function stepsText({ title, entries }: NonNullable<Outcome["steps"]>): string {
  const lines = [...eventsOf(entries)].map((event) => {
    if (event.type === "prompt") return `> ${textOf(event.content)}`;
    if (event.type === "reply") return textOf(event.message.content);
    if (event.type === "tool-start") return `- ${event.title}`;
    if (event.type === "tool-end") return `  ${oneLine(textOf(event.result.content), RESULT_CHARACTERS)}`;
    return event.type === "stop" ? stopText(event.stop) : undefined;
  });
  return [title, ...lines.filter(Boolean)].join("\n");
}
