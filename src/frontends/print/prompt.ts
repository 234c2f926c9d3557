import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { attachedFile } from "../../app/prompt/attachments.ts";
import type { InputBlock } from "../../app/prompt/input.ts";
import { mentionedResources } from "../../app/prompt/mentions/mentions.ts";
import type { PromptOptions } from "../../app/prompt/prepare.ts";
import { UsageError } from "../../parse/parse.ts";
import { type Arguments, textFlag } from "../arguments.ts";
import { tell } from "../output.ts";

/** `@file` words are `attached`. `@folder/` and `@server:uri` words are `mentionsIn`, read once the session is open. */
export type TypedPrompt = { words: string; attached: InputBlock[]; mentionsIn: string };

/** The prompt on a command line, which `weft -p` sends and `weft context` explains. */
export function promptIn(args: Arguments, workspace: string): TypedPrompt {
  const mentions: string[] = [];
  const attached: InputBlock[] = [];
  const mayBeUntrusted = args.flags.has("untrusted-input") && !args.flags.has("prompt");
  const typed = args.words.filter((word) => {
    if (!/^@\S/.test(word)) return true;
    if (mayBeUntrusted) {
      tell("A word with @ is sent as text. With --untrusted-input, it attaches a file only beside --prompt TEXT.");
      return true;
    }
    const file = attachedFile(".", word.slice(1)) ?? attachedFile(workspace, word.slice(1));
    const folder = [".", workspace].map((top) => resolve(top, word.slice(1))).find(existsSync);
    if (file) attached.push(file);
    else if (folder && word.endsWith("/")) mentions.push(`@"${folder}/"`);
    else if (/\s/.test(word)) return true;
    else if (mentionedResources(word).length > 0) mentions.push(word);
    else
      throw new UsageError(
        `There is no file ${word.slice(1)} to attach${folder ? ". End a folder's name with /" : ""}`,
      );
    return !file;
  });
  return {
    words: [...(args.flags.get("prompt") ?? []), ...typed].join(" "),
    attached,
    mentionsIn: mentions.join(" "),
  };
}

export async function promptOptions(args: Arguments): Promise<PromptOptions> {
  const file = textFlag(args, "schema");
  const schema = file ? await (await import("../../app/prompt/structured.ts")).readSchemaFile(file) : undefined;
  return { schema, prefill: textFlag(args, "prefill"), untrusted: args.flags.has("untrusted-input") };
}
