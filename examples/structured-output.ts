// A typed value in place of prose. An answer that does not fit the schema goes back to the model to be corrected.
import { createAgent } from "weft-agent";
import * as z from "zod";

const schema = z.object({ label: z.enum(["bug", "feature", "question"]), summary: z.string() });

const agent = createAgent({
  systemPrompt: "You sort the messages that users send to a project.",
  prependWorkspaceInstructions: false,
  readOnly: true,
});

try {
  const session = await agent.session({ save: false });
  const { value, stop } = await session.prompt("Export crashes on an empty table!", { schema, untrusted: true });
  if (!value) throw new Error(`No value: ${JSON.stringify(stop)}`);
  console.log(`${value.label.toUpperCase()}: ${value.summary}`);
} finally {
  await agent.close();
}
