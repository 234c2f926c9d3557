const DECLARATION =
  /^[ \t]{0,4}(?:(?:export|default|declare|pub(?:\([a-z]+\))?|public|private|protected|static|final|abstract|async|unsafe)[ \t]+)*(?:function\*?|class|interface|type|enum|struct|trait|record|def|fn|func(?:[ \t]*\([^)\n]{0,80}\))?)[ \t]+([A-Za-z_$][\w$]{0,59})|^(?:export[ \t]+|pub[ \t]+)?(?:const|let|var|static)[ \t]+([A-Za-z_$][\w$]{0,59})|^(?:\t| {2,4})(?:(?:public|private|protected|static|final|override|async|get|set)[ \t]+)*(?:[A-Za-z][\w<>[\],]{0,60}[ \t])?([A-Za-z_$][\w$]{0,59})\([^\n;=]{0,200}(?:\{|\()[ \t]*\r?$/gm;

const KEYWORDS = new Set(["if", "for", "while", "switch", "catch", "constructor", "function", "return"]);

/**
 * The functions, types, methods and top-level values that some source text declares, in order. It goes by the look of
 * a line and not by a grammar, since it runs on fragments and has to be instant.
 */
export function declaredNames(text: string, most: number): string[] {
  const names = new Set<string>();
  for (const match of text.matchAll(DECLARATION)) {
    const name = match[1] ?? match[2] ?? match[3];
    if (name && !KEYWORDS.has(name)) names.add(name);
    if (names.size >= most) break;
  }
  return [...names];
}
