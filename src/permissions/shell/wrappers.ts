/** A word of a command. The text of a `glob` or a `computed` word is its source, since its value is not yet known. */
export type Arg = { text: string; kind: "literal" | "glob" | "computed" };

/** The commands or script that a wrapper such as `sudo` or `sh -c` runs. */
type Inner = { commands?: Arg[][]; script?: string; assigns?: string[]; transparent?: boolean; unclear?: string };

/** `values` are the options that take a value, and `operands` counts the words between the options and the command. */
type Wrapper = { values?: string; operands?: number; transparent?: true };

const PACKAGE_RUNNER: Wrapper = { values: "-p --package -w --workspace --with --python --project" };

const WRAPPERS = new Map<string, Wrapper>([
  ["builtin", { transparent: true }],
  ["command", { transparent: true }],
  ["env", { values: "-u --unset -C --chdir" }],
  ["exec", { values: "-a", transparent: true }],
  ["nice", { values: "-n --adjustment", transparent: true }],
  ["stdbuf", { values: "-i -o -e", transparent: true }],
  ["timeout", { values: "-k --kill-after -s --signal", operands: 1, transparent: true }],
  ["xargs", { values: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", transparent: true }],
  ["busybox", {}],
  ["caffeinate", { values: "-t -w" }],
  ["chroot", { operands: 1 }],
  ["docker exec", { values: "-e -u -w --env --user --workdir", operands: 1 }],
  ["doas", { values: "-u -C" }],
  ["flock", { values: "-w --timeout -E", operands: 1 }],
  ["ionice", { values: "-c -n" }],
  ["nohup", {}],
  ["parallel", { values: "-j --jobs -n" }],
  ["setsid", {}],
  ["strace", { values: "-e -o -p -s" }],
  ["sudo", { values: "-u -g -h -p -C -D -R -T -U --user --group" }],
  ["taskset", { operands: 1 }],
  ["time", { values: "-f -o" }],
  ["xvfb-run", { values: "-n -s" }],
  ["cross-env", {}],
  ["corepack", {}],
  ...["npx", "bunx", "uvx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"]
    .concat(["uv run", "pipx run", "poetry run", "pipenv run", "bundle exec", "python -m", "python3 -m"])
    .map((name): [string, Wrapper] => [name, PACKAGE_RUNNER]),
]);

const SHELLS = new Set(["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"]);
const INTERPRETERS = /^(python[\d.]*|node|ruby|perl|php)$/;
const FIND_ACTIONS = new Set(["-exec", "-execdir", "-ok", "-okdir"]);
const GIT_VALUES = new Set(["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]);

/** The arguments that `xargs` adds. */
const FROM_INPUT: Arg = { text: "…", kind: "computed" };

/** The program's bare name: `rm` for `/usr/bin/RM` and `rm.exe`, since some systems ignore letter case. */
export function programOf(words: Arg[]): string {
  const name = words[0]?.text ?? "";
  return name
    .slice(name.lastIndexOf("/") + 1)
    .toLowerCase()
    .replace(/\.exe$/, "");
}

/** A command as deny rules and risks see it: the program's bare name, and for git no options before the verb. */
export function normalised(words: Arg[]): Arg[] {
  if (words.length === 0) return words;
  const program = programOf(words);
  let start = 1;
  while (program === "git" && words[start]?.text.startsWith("-")) {
    start += GIT_VALUES.has(words[start]?.text ?? "") ? 2 : 1;
  }
  return [{ text: program, kind: "literal" }, ...words.slice(start)];
}

export function textsOf(words: Arg[]): string[] {
  return words.map(({ text }) => text);
}

export function innerCommands(words: Arg[], stdin: string | undefined): Inner {
  const [name, ...args] = words;
  if (!name) return {};
  const program = programOf(words);
  // Only the last segment names the program: "$VENV/bin/python" is clear enough.
  if (name.kind !== "literal" && !(name.text.includes("/") && /^[\w.+-]+$/.test(program))) {
    return { unclear: "the name of a program is only known when it runs" };
  }
  if (SHELLS.has(program)) return shellScript(args, stdin);
  const takesCode = INTERPRETERS.test(program) && args.every(({ text }) => text === "-");
  if (takesCode && stdin === undefined) return FROM_STREAM;
  if (program === "eval") return { ...scriptOf(args), transparent: true };
  if (program === "trap") return args.length > 1 ? scriptOf(operandsFrom(args, {}).slice(0, 1)) : {};
  if (program === "watch") return scriptOf(operandsFrom(args, { values: "-n --interval" }));
  if (program === "alias") return { script: args.map(({ text }) => text.slice(text.indexOf("=") + 1)).join("\n") };
  if (program === "find") return { commands: findActions(args) };
  if (program === "source" || program === ".") return isStream(args[0]) ? FROM_STREAM : {};
  if (program === "git") return gitScript(words);
  if (program === "command" && /^-[vV]$/.test(args[0]?.text ?? "")) return {};
  if (program === "env" && args.some(({ text }) => /^(-[iv]*S|--split-string)/.test(text))) {
    return { unclear: "env -S splits a command of its own" };
  }

  const twoWords = WRAPPERS.get(`${program} ${args[0]?.text}`);
  const wrapper = twoWords ?? WRAPPERS.get(program);
  if (!wrapper) return {};
  const rest = operandsFrom(twoWords ? args.slice(1) : args, wrapper).slice(wrapper.operands ?? 0);
  if (rest[0]?.text === "-c") return scriptOf(rest.slice(1, 2));
  const start = rest.findIndex(({ text }) => !/^\w+=/.test(text));
  if (start < 0) return {};
  return {
    commands: [[...rest.slice(start), ...(program === "xargs" || program === "parallel" ? [FROM_INPUT] : [])]],
    assigns: rest.slice(0, start).map(({ text }) => text.slice(0, text.indexOf("="))),
    transparent: wrapper.transparent === true && !name.text.includes("/"),
  };
}

const FROM_STREAM: Inner = { unclear: "it runs code that is not in the command" };

function isStream(file: Arg | undefined): boolean {
  return file !== undefined && /^(<\(|-$|\/dev\/(stdin|fd\/))/.test(file.text);
}

function operandsFrom(args: Arg[], wrapper: Wrapper): Arg[] {
  const values = wrapper.values?.split(" ") ?? [];
  let index = 0;
  for (let text = args[0]?.text; text?.startsWith("-"); text = args[index]?.text) {
    index += values.includes(text) ? 2 : 1;
    if (text === "--") break;
  }
  return args.slice(index);
}

function scriptOf(args: Arg[]): Inner {
  const script = textsOf(args).join(" ");
  return args.every(({ kind }) => kind === "literal") ? { script } : { script, ...FROM_STREAM };
}

function shellScript(args: Arg[], stdin: string | undefined): Inner {
  const operands = operandsFrom(
    args.map((arg) => (/^[-+][a-z]*[oO]$/.test(arg.text) ? { ...arg, text: "-o" } : arg)),
    { values: "-o --rcfile --init-file" },
  );
  const options = textsOf(args.slice(0, args.length - operands.length));
  const has = (letter: string): boolean =>
    options.some((option) => /^-[a-z]+$/i.test(option) && option.includes(letter));
  if (has("c")) return scriptOf(operands.slice(0, 1));
  if (has("n") || options.includes("--version") || options.includes("--help")) return {};
  if (operands.length > 0 && !has("s") && !isStream(operands[0])) return {};
  return stdin === undefined ? FROM_STREAM : { script: stdin };
}

function findActions(args: Arg[]): Arg[][] {
  const commands: Arg[][] = [];
  let current: Arg[] | undefined;
  for (const arg of args) {
    if (!current) {
      if (!FIND_ACTIONS.has(arg.text)) continue;
      current = [];
      commands.push(current);
    } else if (arg.text === ";" || arg.text === "+") current = undefined;
    else current.push(arg.text.includes("{}") ? { ...arg, kind: "computed" } : arg);
  }
  return commands;
}

function gitScript(words: Arg[]): Inner {
  const [, verb, ...args] = normalised(words);
  if (verb && verb.kind !== "literal") return { unclear: "git's subcommand is only known when it runs" };
  const options = words.slice(1, words.length - args.length);
  if (options.some(({ text }) => /^alias\./i.test(text))) return { unclear: "it defines a git alias and may run it" };
  if (verb?.text === "submodule" && args[0]?.text === "foreach") return scriptOf(operandsFrom(args.slice(1), {}));
  if (verb?.text === "bisect" && args[0]?.text === "run") return { commands: [args.slice(1)] };
  const exec = verb?.text === "rebase" ? args.findIndex(({ text }) => text === "-x" || text === "--exec") : -1;
  return exec < 0 ? {} : scriptOf(args.slice(exec + 1, exec + 2));
}
