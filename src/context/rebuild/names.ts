import { groupBy } from "../../text/group-by.ts";

const DECLARATION =
  /^[ \t]{0,4}(?:(?:export|default|declare|pub(?:\([a-z]+\))?|public|private|protected|static|final|abstract|async|unsafe)[ \t]+)*(?:function\*?|class|interface|type|enum|struct|trait|record|def|fn|func(?:[ \t]*\([^)\n]{0,80}\))?)[ \t]+([A-Za-z_$][\w$]{0,59})|^(?:export[ \t]+|pub[ \t]+)?(?:const|let|var|static)[ \t]+([A-Za-z_$][\w$]{0,59})|^(?:\t| {2,4})(?:(?:public|private|protected|static|final|override|async|get|set)[ \t]+)*(?:[A-Za-z][\w<>[\],]{0,60}[ \t])?([A-Za-z_$][\w$]{0,59})\([^\n;=]{0,200}(?:\{|\()[ \t]*\r?$/gm;

const KEYWORDS = new Set(["if", "for", "while", "switch", "catch", "constructor", "function", "func", "return"]);

/** What follows a plain word where a line of a comment only starts with a keyword: `class will be used`. */
const SENTENCE = /^(?:\.(?!\w)|,| +[\w"'`(])[^{=\n]*(?:\n|$)/;

/**
 * The functions, types, methods and top-level values that some source text declares, in order. It uses a pattern and
 * not a parser, since it runs on fragments and has to be instant.
 */
export function declaredNames(text: string, most: number): string[] {
  const names = new Set<string>();
  for (const match of text.matchAll(DECLARATION)) {
    const name = match[1] ?? match[2] ?? match[3];
    if (name && !KEYWORDS.has(name) && !isProse(name, match, text)) names.add(name);
    if (names.size >= most) break;
  }
  return [...names];
}

function isProse(name: string, { 0: start, index }: RegExpExecArray, text: string): boolean {
  const rest = text.slice(index + start.length, index + start.length + 200);
  const isGoType = start === `type ${name}` && /^ \w+\r?(?:\n|$)/.test(rest);
  return /^[a-z]+$/.test(name) && start.endsWith(name) && SENTENCE.test(rest) && !isGoType;
}

const IMPORT =
  /^import[ \t]+(?:type[ \t]+)?\{([^{}]{1,600})\}[ \t]*from[ \t]*["'](\.[\w./-]{1,100})["']|^from[ \t]+([\w.]{1,100})[ \t]+import[ \t]+(\([^()]{1,600}\)|[\w, ]{1,200})|^use[ \t]+((?:crate|super)(?:::\w{1,40}){0,8})::(\{[^{}]{1,600}\}|\w{1,60});/gm;

/** A file's imports from its own project, where a model would look next: `parse, Token from ./lexer`. */
export function importedNames(text: string, most: number): string[] {
  const imports: string[] = [];
  let left = most;
  for (const [, list, path, module, moduleList, crate, crateList] of text.matchAll(IMPORT)) {
    const names = (list ?? moduleList ?? crateList ?? "").match(/\b(?!type\b|as\b)[A-Za-z_]\w{0,59}/g) ?? [];
    left -= names.length + 1;
    if (left < 0) break;
    if (names.length > 0) imports.push(`${names.join(", ")} from ${path ?? module ?? crate}`);
  }
  return imports;
}

/** The files that a listing or a search names at the ends or starts of its lines. */
export function listedFiles(text: string, most: number): string[] {
  const files = new Set<string>();
  for (const [, path] of text.matchAll(/^[ \t│├└─]{0,40}(?:\.\/)?([\w.@/-]{0,300}\w\.[a-z]{1,5})(?::|$)/gm)) {
    if (path && files.add(path).size >= most) break;
  }
  return [...files];
}

/** Paths with each folder named once: `src/{a.ts, b.ts}`. */
export function byFolder(paths: readonly string[]): string[] {
  const folders = groupBy(paths, (path) => path.slice(0, path.lastIndexOf("/") + 1));
  return [...folders].map(([folder, own]) => {
    const names = own.map((path) => path.slice(folder.length)).join(", ");
    return folder && own.length > 1 ? `${folder}{${names}}` : folder + names;
  });
}
