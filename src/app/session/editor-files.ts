import { isUtf8 } from "node:buffer";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { diskFiles, type Files, hashOf } from "../../host/files.ts";
import { asBuffer } from "../../host/text/encoding.ts";

/** An editor's buffers, as far as it offers them. `read` gives undefined for a file that it does not know. */
export type Buffers = {
  holds(path: string): boolean;
  read?: (path: string) => Promise<string | undefined>;
  write?: (path: string, text: string) => Promise<void>;
};

/** A text's BOM and line endings. Some editors keep them in the buffer, and others add them only when saving. */
type TextFormat = { bom: boolean; crlf: boolean };
type Text = TextFormat & { plain: string };

/** A file's last known state. `disk` and `buffer` are hashes, and `disk` is undefined if it was never saved. */
type FileState = { disk: string | undefined; buffer: string; saved: TextFormat; shown: TextFormat };

const BOM = "\ufeff";
const PLAIN: TextFormat = { bom: false, crlf: false };
/** Escaped as JSON, a larger file could be over the size of message that an editor accepts. */
const MOST_BYTES = 4 * 1024 * 1024;
/** An editor learns of a change on the disk a moment after it is made. */
const RELOAD_WAITS_MS = [50, 150, 400, 900];

/**
 * Reads and writes files through an editor, so that tools see unsaved changes and the user can review edits there.
 * Binary files, other encodings and mixed line endings use the disk, since a buffer would not keep their bytes.
 */
export function editorFiles(buffers: Buffers): Files {
  const states = new Map<string, FileState>();

  async function read(path: string, waits = RELOAD_WAITS_MS): Promise<Uint8Array | undefined> {
    const bytes = await diskFiles.read(path);
    const saved = bytes && textOf(bytes);
    const last = states.get(path);
    const unsaved = !bytes && last !== undefined && last.disk === undefined;
    const text = buffers.holds(path) && (saved || unsaved) ? await buffers.read?.(path) : undefined;
    if (text === undefined) {
      states.delete(path);
      return bytes;
    }

    const shown = normalise(text);
    const form = saved ?? shown;
    const now = {
      disk: bytes && hashOf(bytes),
      buffer: hashOfText(shown),
      saved: formatOf(form),
      shown: formatOf(shown),
    };
    if (shown.plain !== saved?.plain && last?.buffer === now.buffer && last.disk !== now.disk) {
      const [wait, ...later] = waits;
      if (wait === undefined) {
        throw new Error(
          `Conflict: ${path} changed on the disk, and the editor still holds the old text. Ask the user to reload or save it in the editor`,
        );
      }
      await setTimeout(wait);
      return read(path, later);
    }
    states.set(path, now);
    return Buffer.from(withFormat(shown.plain, form));
  }

  async function write(path: string, bytes: Uint8Array, mode?: number, inPlace?: boolean): Promise<void> {
    const [old, text] = [await diskFiles.read(path), textOf(bytes)];
    // Until the buffer has been read, it is not known how the editor treats a BOM or CRLF.
    const saved = states.get(path)?.saved ?? PLAIN;
    const shown = states.get(path)?.shown ?? PLAIN;
    const fits = (each: Text | undefined): boolean => each?.bom === saved.bom && each.crlf === saved.crlf;
    const replaceable = old ? fits(textOf(old)) : mode === undefined;
    if (!buffers.write || !buffers.holds(path) || !text || !fits(text) || !replaceable) {
      return diskFiles.write(path, bytes, mode, inPlace);
    }
    mkdirSync(dirname(path), { recursive: true });
    await buffers.write(path, withFormat(text.plain, shown));
    const disk = await diskFiles.read(path);
    states.set(path, { disk: disk && hashOf(disk), buffer: hashOfText(text), saved, shown });
  }

  return {
    read: (path) => read(path),
    write,
    remove(path: string): Promise<void> {
      states.delete(path);
      return diskFiles.remove(path);
    },
  };
}

/** Undefined unless the exact bytes can be rebuilt from the text and its format. */
function textOf(bytes: Uint8Array): Text | undefined {
  if (bytes.length > MOST_BYTES || bytes.includes(0) || !isUtf8(bytes)) return undefined;
  const whole = asBuffer(bytes).toString();
  const text = normalise(whole);
  return !text.plain.includes("\r") && withFormat(text.plain, text) === whole ? text : undefined;
}

function normalise(text: string): Text {
  const bom = text.startsWith(BOM);
  return { bom, crlf: text.includes("\r\n"), plain: text.slice(bom ? 1 : 0).replaceAll("\r\n", "\n") };
}

function withFormat(plain: string, { bom, crlf }: TextFormat): string {
  return (bom ? BOM : "") + (crlf ? plain.replaceAll("\n", "\r\n") : plain);
}

function formatOf({ bom, crlf }: TextFormat): TextFormat {
  return { bom, crlf };
}

function hashOfText({ plain }: Text): string {
  return hashOf(Buffer.from(plain));
}
