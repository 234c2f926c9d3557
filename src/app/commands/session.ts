import { AGENT_NAMES, replyOf } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { textOf } from "../../model/messages.ts";
import { modelName } from "../../model/model.ts";
import { promptTokens } from "../../model/usage.ts";
import { billOf, PURPOSE_NOUNS, totalOf } from "../../report/bill.ts";
import { counted, dollars, grouped, oneLine, percent } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import { offeredSessions, openSession } from "../archive/open.ts";
import type { SessionOrigin } from "../hooks/session-hooks.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";
import { ago } from "./listings.ts";
import { PROCESSES } from "./processes.ts";

const QUIT = (): Outcome => ({ quit: true });

export const SESSION_COMMANDS: SlashCommand[] = [
  { name: "session", description: "Show this session's file, size and cost", run: describe },
  {
    name: "new",
    description: "Start a new session",
    run: (session: LiveSession): Promise<Outcome> =>
      leaveFor(session, "clear", () => session.runtime.store.create(session.runtime.places.workspace)),
  },
  { name: "resume", hint: "[id]", description: "Go on with another session", run: resume },
  {
    name: "name",
    hint: "[name]",
    description: "Name this session",
    run({ runtime, view }: LiveSession, args: string): Outcome {
      if (args) runtime.journal.append({ type: "session_info", name: oneLine(args, 200) });
      const { name } = view.tally;
      return { text: name ? `This session is named "${name}".` : "This session has no name. Give one: /name NAME" };
    },
  },
  PROCESSES,
  {
    name: "copy",
    description: "Copy the last answer",
    run({ log }: LiveSession): Outcome {
      for (const entry of log.history()) {
        const copy = textOf(replyOf(entry)?.content ?? []);
        if (copy) return { copy };
      }
      return { text: "There is no answer to copy yet." };
    },
  },
  { name: "quit", description: "Leave", run: QUIT },
  { name: "exit", description: "Leave", run: QUIT },
];

/** The figures cover every branch, since what was left behind was paid for too. */
function describe({ log, view, runtime, id }: LiveSession): Outcome {
  const { model } = runtime.profile().model;
  const messages = { user: 0, assistant: 0, toolResult: 0, bashExecution: 0 };
  for (const entry of log.entries()) if (entry.type === "message") messages[entry.message.role]++;
  const bill = billOf(log.entries());
  const usage = totalOf(bill);
  const input = promptTokens(usage);
  const cached = input > 0 ? ` (${percent(usage.cacheRead / input)} from the cache)` : "";
  const replies = counted(messages.assistant, "reply", "replies");
  const extras = bill
    .filter(({ purpose }) => purpose !== "reply")
    .map((line) => `${dollars(line.usage.cost.total)} for ${counted(line.count, ...PURPOSE_NOUNS[line.purpose])}`);
  const rows = [
    ...(view.tally.name ? [["name", view.tally.name]] : []),
    ["file", log.file ?? "none: this session is not saved"],
    ["id", id],
    ["model", `${modelName(model)}${view.tally.thinking ? `, thinking ${view.tally.thinking}` : ""}`],
    ["messages", `${counted(messages.user, "prompt")}, ${replies}, ${counted(messages.toolResult, "tool result")}`],
    ["tokens", `${grouped(input)} in${cached}, ${grouped(usage.output)} out`],
    ["cost", dollars(usage.cost.total) + (extras.length > 0 ? `, of which ${extras.join(", ")}` : "")],
    ...(model.planUsageUrl ? [["plan", `that cost is notional; your limits are at ${model.planUsageUrl}`]] : []),
  ];
  return { text: table(rows) };
}

/** Switches to another session. It waits for the running turn, since the old session is then closed. */
function leaveFor(
  session: LiveSession,
  origin: SessionOrigin,
  open: () => SessionLog | Promise<SessionLog>,
): Promise<Outcome> {
  return session.exclusive(async () => ({ session: await session.open(await open(), origin) }));
}

async function resume(session: LiveSession, ref: string): Promise<Outcome> {
  const { store, places } = session.runtime;
  if (ref && session.id.startsWith(ref)) return { text: "This is that session." };
  if (ref) return leaveFor(session, "resume", () => openSession(store, places, ref));
  const options = (await offeredSessions(store, places, places.workspace))
    .filter(({ id }) => id !== session.id)
    .map(({ id, name, firstPrompt, modified, agent }) => ({
      label: oneLine(name ?? firstPrompt, 120),
      description: agent ? `${AGENT_NAMES[agent]}, ${ago(modified)}` : ago(modified),
      command: `/resume ${id}`,
    }));
  return options.length > 0 ? { choose: { title: "Resume", options } } : { text: "This folder has no other session." };
}
