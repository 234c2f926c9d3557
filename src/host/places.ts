/** Where weft is running. It is passed down, so that nothing reads the process's own folder or environment. */
export type Places = {
  /** The real path of the working folder. */
  workspace: string;
  userHome: string;
  /** `~/.weft`, or `$WEFT_HOME`. */
  weftHome: string;
  /** pi's folder: `~/.pi/agent`, or `$PI_CODING_AGENT_DIR`. */
  piHome: string;
  env: Readonly<Record<string, string | undefined>>;
};
