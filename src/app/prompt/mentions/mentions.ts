import { expandHome, pathInWord } from "../../../host/paths.ts";
import type { ToolHost } from "../../../tools/host.ts";
import { attachedFile, attachedFolder, attachedImage } from "../attachments.ts";
import type { InputBlock } from "../input.ts";

const MENTION = /(?<![\w@/.+-])@(?="([^"\n]{1,240})"(:\d+-\d+)?|([^\s"]{1,240}))/g;
/**
 * An absolute path as a terminal writes it when a file is dragged in. Only a space, a tab or a line break ends it, since
 * a screenshot's name holds other blanks, which terminals do not escape.
 */
const FULL_PATH =
  /(?<![^ \t\n])(?=['"]?(?:\/|~\/|[A-Za-z]:\\|file:\/\/))(?:file:\S+|'[^'\n]{0,1000}'|"[^"\n]{0,1000}"|\\.|[^ \t\n'"\\]){1,1000}/g;

/**
 * The files and folders that a prompt names with `@`, and the images that were dragged into it, by name. A word that
 * is no file, such as a decorator, is only a word.
 */
export function mentionedFiles(text: string, host: Pick<ToolHost, "places" | "ignores">): Map<string, InputBlock> {
  const { workspace, userHome } = host.places;
  const files = new Map<string, InputBlock>();
  for (const [, quoted, range = "", word = ""] of text.matchAll(MENTION)) {
    // The sentence may go on without a space: `@a.ts,` or `@a.ts的`.
    const names = quoted
      ? [quoted + range]
      : [word, word.replace(/[,;:!?.)\]'`]+$/, ""), /^.*?\.\w+(?::\d+-\d+|(?=[^\w./-]))/.exec(word)?.[0]];
    for (const name of new Set(names)) {
      // A bare `@/` is how many projects import from their root.
      if (!name || name === "/") continue;
      const path = expandHome(name, userHome);
      const file = path.endsWith("/") ? attachedFolder(path, host) : attachedFile(workspace, path);
      if (!file) continue;
      files.set(name, file);
      break;
    }
  }
  for (const [word] of text.matchAll(FULL_PATH)) {
    // Drops the punctuation or words that follow the file's extension with no space between.
    const path = pathInWord(word).replace(/(?<=\.\w{3,4})[^\w./\\-][^./\\]*\.?$|\.$/, "");
    const image = attachedImage(expandHome(path, userHome));
    if (image) files.set(path, image);
  }
  return files;
}

/** The words of a prompt that have the form `@SERVER:URI`, without the `@` and any punctuation that follows. */
export function mentionedResources(text: string): string[] {
  const names = [...text.matchAll(MENTION)].map(
    ([, quoted, , word = ""]) => quoted ?? word.replace(/[,;:!?.)\]'`]+$|[，。；：！？].*/, ""),
  );
  return [...new Set(names)].filter((name) => /^[^:/]+:[a-z][\w+.-]*:./i.test(name));
}
