import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { attachment } from "../../app/prompt/attachments.ts";
import type { InputBlock } from "../../app/prompt/input.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { UsageError } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";

/** A link is only named: the model reads it with a tool, so permissions, rules and the editor's buffer all apply. */
export function inputBlock(block: ContentBlock): InputBlock {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "image":
      return attachment(Buffer.from(block.data, "base64"), "An image in the prompt");
    case "resource_link":
      return { type: "text", text: `[${oneLine(block.name, 200)}](${placeOf(block.uri)})` };
    case "resource": {
      const { resource } = block;
      const source = placeOf(resource.uri);
      if ("text" in resource) return { type: "attachment", source, text: resource.text };
      return attachment(Buffer.from(resource.blob, "base64"), source);
    }
    case "audio":
      throw new UsageError("weft cannot take audio. Send its words as text");
  }
}

/** A file's path, with the lines that were selected. Any other address stays as it is. */
function placeOf(uri: string): string {
  return orUndefined(() => fileURLToPath(uri) + new URL(uri).hash) ?? uri;
}
