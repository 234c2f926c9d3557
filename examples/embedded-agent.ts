// An agent inside a program, with a tool of the program's own. It uses the same model as the command.
import { createAgent, defineTool } from "weft-agent";
import * as z from "zod";

const tickets = new Map([[7, "Typo in README.md: 'recieve' should be 'receive'."]]);

const agent = createAgent({
  instructions: "Read a ticket before you work on it.",
  tools: [
    defineTool({
      name: "read_ticket",
      description: "Get the text of a ticket.",
      schema: z.object({ id: z.number() }),
      readOnly: true,
      run: ({ id }) => tickets.get(id) ?? `There is no ticket ${id}.`,
    }),
  ],
  approve: ({ title }) => ({ allow: "no", reason: `Nobody is here to approve: ${title}` }),
});

try {
  const session = await agent.session();
  const run = session.prompt("Fix ticket 7.");
  for await (const event of run) {
    if (event.type === "text") process.stdout.write(event.text);
    if (event.type === "tool-start") console.log(`> ${event.title}`);
    if (event.type === "notice") console.error(event.text);
  }
  const { stop, usage } = await run;
  console.log(`\n${stop.reason}, ${usage.totalTokens} tokens`);
} finally {
  await agent.close();
}
