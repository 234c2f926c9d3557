import { runWorker } from "../../host/process/worker.ts";
import { counted, messageOf } from "../../text/strings.ts";

/** A PDF's text, page by page. */
export async function pdfText(bytes: Uint8Array, signal: AbortSignal): Promise<string> {
  const pages = await runWorker<string[]>("pdf", bytes, signal).catch((error) => {
    signal.throwIfAborted();
    throw new Error(`The PDF is damaged, locked or too large to read (${messageOf(error)}). Use bash to inspect it`);
  });
  const size = counted(pages.length, "page");
  if (!pages.some((page) => page.trim())) {
    return `[A PDF of ${size} with no text that can be read: it may be a scan. Turn its pages into images with bash, and read those.]`;
  }
  const texts = pages.map(
    (page, index) => `[Page ${index + 1}${page.trim() ? `]\n${page.trimEnd()}` : " has no text]"}\n`,
  );
  return `[A PDF of ${size}: its text, without pictures or layout]\n${texts.join("")}`;
}
