/** The name and arguments of a line such as `/compact the tests`. A path such as `/usr/bin/env` is none, nor is a comment. */
export function commandIn(text: string): { name: string; args: string } | undefined {
  if (!text.startsWith("/")) return undefined;
  const [word, name] = /^\/(?!\*)([^\s/]{1,100})(?=\s|$)/.exec(text) ?? [];
  return word && name ? { name, args: text.slice(word.length).trim() } : undefined;
}
