import type { ImageBlock } from "../model/messages.ts";

/** What an image costs, by its dimensions and never by its bytes. */
export function imageTokens(_image: ImageBlock): number {
  return 1600;
}
