import { attachedFile } from "../../app/prompt/attachments.ts";
import type { InputBlock } from "../../app/prompt/input.ts";
import type { PromptOptions } from "../../app/prompt/prepare.ts";
import { UsageError } from "../../parse/parse.ts";
import { type Arguments, textFlag } from "../arguments.ts";
import { tell } from "../output.ts";

/** The prompt on a command line, which `weft -p` sends and `weft context` explains. `@file` words are `attached`. */
export function promptIn(args: Arguments, workspace: string): { words: string; attached: InputBlock[] } {
  const attached: InputBlock[] = [];
  const mayBeUntrusted = args.flags.has("untrusted-input") && !args.flags.has("prompt");
  const typed = args.words.filter((word) => {
    if (!/^@\S/.test(word)) return true;
    if (mayBeUntrusted) {
      tell("A word with @ is sent as text. With --untrusted-input, it attaches a file only beside --prompt TEXT.");
      return true;
    }
    const file = attachedFile(".", word.slice(1)) ?? attachedFile(workspace, word.slice(1));
    if (file) attached.push(file);
    else if (!/\s/.test(word)) throw new UsageError(`There is no file ${word.slice(1)} to attach`);
    return !file;
  });
  return { words: [...(args.flags.get("prompt") ?? []), ...typed].join(" "), attached };
}

export async function promptOptions(args: Arguments): Promise<PromptOptions> {
  const file = textFlag(args, "schema");
  const schema = file ? await (await import("../../app/prompt/structured.ts")).readSchemaFile(file) : undefined;
  return { schema, prefill: textFlag(args, "prefill"), untrusted: args.flags.has("untrusted-input") };
}
