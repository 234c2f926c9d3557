import type { SimpleCommand } from "./shell/analyse.ts";
import { byProgram, type CommandPattern, hasWord, matchesPattern } from "./shell/patterns.ts";
import { type Arg, normalised, textsOf } from "./shell/wrappers.ts";

/** Each key completes the sentence "This command …". */
const RISKS = {
  "deletes or overwrites files for good": [
    "rm -r|-R|--recursive",
    "find -delete",
    "fd|fdfind -x|-X|--exec|--exec-batch +rm",
    "rimraf|shred|srm|wipe|truncate|dd",
    "rsync --delete|--delete-after|--delete-before|--delete-excluded|--remove-source-files",
    "chmod|chown|chgrp -R|--recursive",
    "mv +/dev/null",
    "tar --remove-files",
  ],
  "discards work or history": [
    "git reset --hard|--merge",
    "git clean !-n|--dry-run",
    "git checkout -f|--force|--|-B|-p|--patch|--pathspec-from-file",
    "git switch -f|--force|--discard-changes|-C|--force-create",
    "git checkout-index -f|--force",
    "git read-tree --reset",
    "git apply -R|--reverse !--check|--cached",
    "patch -R|--reverse !--dry-run",
    "git restore !-S|--staged",
    "git restore -W|--worktree",
    "git rm -r|-f|--force !--cached",
    "git stash drop|clear",
    "git branch -D",
    "git branch -f|--force",
    "git worktree remove -f|--force",
    "git submodule deinit -f|--force",
    "git reflog expire|delete",
    "git update-ref -d",
    "git gc --prune",
    "git filter-branch|filter-repo|prune",
    "hg purge|strip|revert",
    "svn revert",
  ],
  "sends something off this machine": [
    "git push|send-email|send-pack",
    "git lfs|subtree push",
    "hg push",
    "svn commit|ci",
    "ssh|scp|sftp|ftp|telnet|socat|mail|mailx|sendmail|ngrok|cloudflared !-V",
    "http|https|xh POST|PUT|PATCH|DELETE",
    "nc|ncat|netcat !-z",
    "rclone copy|copyto|sync|move|delete|purge",
  ],
  "publishes or deploys": [
    "npm|pnpm|yarn|bun|lerna|changeset publish|pub|unpublish|deprecate !--dry-run",
    "npm owner|access|token|dist-tag|login|adduser !ls|list",
    "yarn npm publish",
    "npm|pnpm|yarn|bun run deploy|release|publish",
    "pnpm|yarn|make|just deploy|release|publish",
    "cargo|poetry|uv|hatch|flit|pdm|deno|jsr|vsce publish|yank !--dry-run",
    "twine upload",
    "gem push|yank",
    "dotnet nuget push",
    "mvn|mvnw|gradle|gradlew +deploy|publish|release:perform",
    "docker|podman|helm push|login",
    "docker|podman --push",
    "docker|podman image|compose push",
    "semantic-release|release-it !--dry-run",
    "vercel !dev|build|--version",
    "netlify|firebase|fly|flyctl|wrangler|serverless|sls|cdk|sam deploy|destroy|remove|delete|publish",
  ],
  "changes a remote service or a database": [
    "gh|glab pr|mr|issue|release|repo|gist|secret|workflow|run|auth !list|view|status|diff|checks|checkout|clone|watch|download|--help",
    "gh|glab api -X|--method|-f|-F|--field|--raw-field|--input !GET",
    "kubectl|oc apply|create|delete|replace|patch|edit|scale|drain|cordon|exec|set|rollout !status|history|--dry-run",
    "helm install|upgrade|uninstall|delete|rollback",
    "terraform|tofu|terragrunt|pulumi apply|destroy|import|up",
    "terraform|tofu state rm|mv|push",
    "ansible|ansible-playbook|heroku|dropdb|dropuser !--version|--syntax-check",
    "prisma migrate reset|deploy",
    "prisma --force-reset|--accept-data-loss",
    "mysqladmin drop|shutdown",
    "django-admin flush",
    "python|python3 manage.py flush",
    "rails|rake +db:drop|db:reset",
  ],
  "runs with other privileges": ["sudo|sudoedit|doas|su|pkexec|runas|chroot|nsenter"],
  "changes the system": [
    "shutdown|reboot|halt|poweroff|mkfs|mkswap|fdisk|sfdisk|parted|wipefs|diskutil|umount|swapoff",
    "iptables|nft|ufw|useradd|userdel|usermod|passwd|chpasswd|visudo|modprobe|insmod|rmmod|killall|pkill",
    "crontab !-l",
    "at|batch",
    "yarn global add|remove",
    "pip|pip3 --break-system-packages",
    "sysctl -w",
    "systemctl|service|launchctl !status|show|cat|list|list-units|is-active|--version",
    "apt|apt-get|dnf|yum|zypper|apk|brew|snap install|add|remove|del|purge|uninstall|upgrade|dist-upgrade|autoremove",
    "pacman -S|-R|-U",
    "npm|pnpm|bun install|i|add|uninstall|remove|rm -g|--global",
    "git config --global|--system !--get|--get-all|--list|-l|get|list",
    "docker|podman rm|rmi|kill",
    "docker|podman system|volume|image|container|network|builder|compose prune|rm|reset",
    "docker|podman run --privileged",
    "docker|podman compose down -v|--volumes",
    "docker-compose down -v|--volumes",
  ],
} satisfies Record<string, CommandPattern[]>;

type Risk = keyof typeof RISKS;

/** Risks that show in a command's text or its input, not in its options. */
const TEXT_RISKS: [programs: RegExp, text: RegExp, risk: Risk][] = [
  [
    /^(psql|mysql|mariadb|sqlite3|duckdb|mongo|mongosh|redis-cli)$/,
    /\b(drop\s+(table|database|schema)|truncate|delete\s+from|flushall|flushdb|dropDatabase|deleteMany)\b|\.drop\(/i,
    "changes a remote service or a database",
  ],
  [
    /^(aws|gcloud|gsutil|az|doctl)$/,
    /\s(delete|terminate|remove|create|put|update|deploy|stop|run-instances|rm|rb|cp|mv|sync)\b/,
    "changes a remote service or a database",
  ],
  [
    /^(python[\d.]*|node|bun|deno|ruby|perl|g?awk)$/,
    /\b(rmtree|rm_rf|remove_tree|rm -rf)\b|\brm(dir)?(Sync)?\([^\n]{0,200}recursive/,
    "deletes or overwrites files for good",
  ],
  [/^rsync$/, /\s[\w.@-]+:/, "sends something off this machine"],
  [/^kill$/, /\S\s-1\s+$/, "changes the system"],
  [/^mkfs\./, /^/, "changes the system"],
];

const UPLOAD_OPTIONS = new Map([
  ["curl", "-d -F -T --data --data-binary --data-raw --data-urlencode --json --form --upload-file"],
  ["wget", "--post-data --post-file --body-data --body-file"],
]);

const LOOPBACK = /^(https?:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[\w${}]+)?(\/|\?|$)/;

const PATTERNS = byProgram(
  Object.entries(RISKS).flatMap(([risk, patterns]) =>
    patterns.map((pattern): [CommandPattern, string] => [pattern, risk]),
  ),
);

/** Why a part should not run without a yes, even in the sandbox. `isPath` tells whether a word names a file or folder. */
export function riskOf(part: SimpleCommand, isPath: (word: Arg) => boolean): string | undefined {
  const [name, ...args] = normalised(part.words);
  // With a package runner the name may have a version, as in `npx rimraf@5`.
  const program = name?.text.replace(/(?<=.)@.*/, "") ?? "";
  const matched = PATTERNS.get(program)?.find(([terms]) => matchesPattern(terms, args, true));
  if (matched) return matched[1];
  return program === "git" && checksOutFiles(part, isPath)
    ? "discards work or history"
    : specialCaseRisk(program, args, part);
}

/** Whether a part is known to have an effect that putting files back does not take back. */
export function reachesBeyondFiles(part: SimpleCommand): boolean {
  const local: Risk[] = ["deletes or overwrites files for good", "discards work or history"];
  const risk = riskOf(part, () => false);
  return risk !== undefined && local.every((each) => each !== risk);
}

/** `git checkout NAME` switches to a branch, or overwrites a file's uncommitted changes. Only the disk tells which. */
function checksOutFiles({ words }: SimpleCommand, isPath: (word: Arg) => boolean): boolean {
  const [, verb, ...args] = normalised(words);
  if (verb?.text !== "checkout" || matchesPattern(["-b|--orphan"], args, true)) return false;
  const operands = args.filter(({ text }) => !text.startsWith("-"));
  const folder = words.find((_, index) => words[index - 1]?.text === "-C")?.text ?? ".";
  // No branch's name has a wildcard or a colon, and git expands them even in quotes.
  const couldBeFiles = (word: Arg): boolean =>
    word.kind !== "literal" ||
    /[*?[:]/.test(word.text) ||
    isPath({ ...word, text: word.text.replace(/^(?![/~])/, () => `${folder}/`) });
  return operands.length > 1 || operands.some(couldBeFiles);
}

/** Whether further words could make `program verb` risky, so that a rule for all of them would allow too much. */
export function canBeRisky(program: string, verb: string): boolean {
  const opensWith = ([first = "-"]: string[]): boolean => /^[-!+]/.test(first) || first.split("|").includes(verb);
  return (
    UPLOAD_OPTIONS.has(program) ||
    TEXT_RISKS.some(([programs]) => programs.test(program)) ||
    (PATTERNS.get(program) ?? []).some(([terms]) => opensWith(terms))
  );
}

function specialCaseRisk(program: string, args: Arg[], part: SimpleCommand): Risk | undefined {
  const devices = textsOf([...part.inputs, ...part.outputs]);
  if (devices.some((path) => /^\/dev\/(tcp|udp)\//.test(path))) return "sends something off this machine";
  if (devices.some((path) => /^\/dev\/(sd|hd|vd|xvd|nvme|r?disk|mmcblk)/.test(path))) return "changes the system";
  if (program === "rm" && args.some(couldBeMany)) return "deletes or overwrites files for good";
  const texts = textsOf(args);
  if (uploads(program, texts)) return "sends something off this machine";
  const matches = ([programs, text]: (typeof TEXT_RISKS)[number]): boolean =>
    programs.test(program) && text.test(` ${texts.join(" ")} ${part.stdin ?? ""}`);
  return TEXT_RISKS.find(matches)?.[2];
}

function couldBeMany({ text, kind }: Arg): boolean {
  return kind !== "literal" && !/^\$\{?TMPDIR\}?\/[\w-][\w.*-]*$/.test(text);
}

/** Downloads are not a risk here: the sandbox asks about their host. */
function uploads(program: string, texts: string[]): boolean {
  const options = UPLOAD_OPTIONS.get(program);
  if (!options) return false;
  const sends =
    options.split(" ").some((option) => hasWord(texts, option)) ||
    texts.some((text) => /^(-[a-z]*X|--request=|--method=)?(POST|PUT|PATCH|DELETE)$/i.test(text));
  const isLocal =
    texts.some((text) => LOOPBACK.test(text)) && !texts.some((text) => /^\w+:\/\//.test(text) && !LOOPBACK.test(text));
  return sends && !isLocal;
}
