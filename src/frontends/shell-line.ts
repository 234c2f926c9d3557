/** The command of a line such as `!ls`. With `!!` it is `hidden` from the model. A Markdown image is no command. */
export function shellIn(line: string): { command: string; hidden: boolean } | undefined {
  const [, marks, command] = /^(!!?)(?![![])\s*(\S.*)$/s.exec(line) ?? [];
  return command ? { command, hidden: marks === "!!" } : undefined;
}
