import { expandHome } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { attachedFile } from "./attachments.ts";
import type { InputBlock } from "./input.ts";

const MENTION = /(?<![\w@/.+-])@(?="([^"\n]{1,240})"|([^\s"]{1,240}))/g;

/** The files that a prompt names with `@`, by name. A word that is no file, such as a decorator, is only a word. */
export function mentionedFiles(text: string, { workspace, userHome }: Places): Map<string, InputBlock> {
  const files = new Map<string, InputBlock>();
  for (const [, quoted, word = ""] of text.matchAll(MENTION)) {
    // The sentence may go on without a space: `@a.ts,` or `@a.ts的`.
    const names = quoted
      ? [quoted]
      : [word, word.replace(/[,;:!?.)\]'`]+$/, ""), /^.*?\.\w+(?=[^\w./-])/.exec(word)?.[0]];
    for (const name of new Set(names)) {
      const path = name && expandHome(name, userHome);
      const file = path && attachedFile(workspace, path);
      if (!name || !file) continue;
      files.set(name, file);
      break;
    }
  }
  return files;
}

/** The words of a prompt that have the form `@SERVER:URI`, without the `@` and any punctuation that follows. */
export function mentionedResources(text: string): string[] {
  const names = [...text.matchAll(MENTION)].map(
    ([, quoted, word = ""]) => quoted ?? word.replace(/[,;:!?.)\]'`]+$|[，。；：！？].*/, ""),
  );
  return [...new Set(names)].filter((name) => /^[^:/]+:[a-z][\w+.-]*:./i.test(name));
}
