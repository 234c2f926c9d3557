import type * as acp from "@agentclientprotocol/sdk";
import type { Inquiry, InquiryAnswer } from "../../loop/ask.ts";
import { asRecord, asString } from "../../parse/fields.ts";
import { printable } from "../../text/printable.ts";

/** An inquiry as a form for the editor to show. Each choice's value is its index. */
export function formOf(inquiry: Inquiry): { message: string; requestedSchema: acp.ElicitationSchema } {
  const { title, detail, choices = [], several, freeText, draft } = inquiry;
  const options = choices.map(({ label, description }, index) => ({
    const: String(index),
    title: printable(label),
    description: description && printable(description),
  }));
  const properties: acp.ElicitationSchema["properties"] = {};
  if (options.length > 0) {
    const list = several ? { type: "array", items: { anyOf: options } } : { type: "string", oneOf: options };
    properties.choice = { ...list, title: "Answer" };
  }
  if (freeText)
    properties.text = { type: "string", title: options.length > 0 ? "Another answer" : "Answer", default: draft };
  return {
    message: printable([title, detail].filter(Boolean).join("\n\n")),
    requestedSchema: { type: "object", properties, required: several || freeText ? [] : ["choice"] },
  };
}

export function answerIn(response: acp.CreateElicitationResponse, inquiry: Inquiry): InquiryAnswer {
  if (response.action !== "accept") return "declined";
  const { choices = [], several, freeText } = inquiry;
  const content = asRecord(response.content);
  const picked = [content.choice].flat();
  const chosen = [...choices.keys()].filter((index) => picked.includes(String(index)));
  const text = freeText ? asString(content.text).trim() : "";
  if (several || choices.length === 0) return { chosen, text };
  if (text) return { chosen: [], text };
  return chosen.length === 1 ? { chosen, text } : "declined";
}
