/** The name and arguments of a line such as `/compact tests`. A path or a C comment is not a command. */
export function commandIn(text: string): { name: string; args: string } | undefined {
  if (!text.startsWith("/")) return undefined;
  const [word, name] = /^\/(?!\*)([^\s/]{1,100})(?=\s|$)/.exec(text) ?? [];
  return word && name ? { name, args: text.slice(word.length).trim() } : undefined;
}

/** The command of a line such as `!ls`. With `!!` it is `hidden` from the model. A Markdown image is no command. */
export function shellIn(line: string): { command: string; hidden: boolean } | undefined {
  const [, marks, command] = /^(!!?)(?![![])\s*(\S.*)$/s.exec(line) ?? [];
  return command ? { command, hidden: marks === "!!" } : undefined;
}
