import { unlessAborted } from "../../host/async.ts";
import { syntheticReply, textOf } from "../../model/messages.ts";
import type { Model } from "../../model/model.ts";
import type { CallOptions, Provider, Reply, Request } from "../../model/provider.ts";
import { messageOf } from "../../text/strings.ts";
import type { ContextOptions } from "./options.ts";

/** The caller's function, as the only model that the engine ever calls. */
export function summariserOf(model: Model, options: Pick<ContextOptions, "summarise">): Provider {
  async function complete({ system, messages, maxOutputTokens }: Request, { signal }: CallOptions): Promise<Reply> {
    const prompt = [system, ...messages.map(({ content }) => textOf(content))].join("\n\n");
    try {
      const text = await unlessAborted(signal, () => options.summarise(prompt, { maxTokens: maxOutputTokens, signal }));
      if (typeof (text ?? "") !== "string") throw new Error("summarise must return a string");
      return { message: syntheticReply([{ type: "text", text: text ?? "" }]) };
    } catch (error) {
      return { failure: { kind: "unavailable", message: messageOf(error) } };
    }
  }
  return { model, complete };
}
