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

/** The marks that one editor keeps in a buffer's text, and another takes off and puts back when it saves. */
type Form = { bom: boolean; crlf: boolean };
type Text = Form & { plain: string };

/** A file when it was last looked at. `disk` is a hash, and undefined for a file that is only a buffer so far. */
type Sight = { disk: string | undefined; buffer: string; saved: Form; shown: Form };

const BOM = "\ufeff";
const PLAIN: Form = { bom: false, crlf: false };
/** Escaped as JSON, a larger file could be over the size of message that an editor accepts. */
const MOST_BYTES = 4 * 1024 * 1024;
/** An editor learns of a change on the disk a moment after it is made. */
const RELOAD_WAITS_MS = [50, 150, 400, 900];

/**
 * Files through an editor, so that tools see unsaved changes and the user can review edits there. Whatever a buffer
 * could not carry byte for byte takes the disk both ways: binary files, other encodings, mixed line endings.
 */
export function editorFiles(buffers: Buffers): Files {
  const sights = new Map<string, Sight>();

  async function read(path: string, waits = RELOAD_WAITS_MS): Promise<Uint8Array | undefined> {
    const bytes = await diskFiles.read(path);
    const saved = bytes && textOf(bytes);
    const last = sights.get(path);
    const unsaved = !bytes && last !== undefined && last.disk === undefined;
    const text = buffers.holds(path) && (saved || unsaved) ? await buffers.read?.(path) : undefined;
    if (text === undefined) {
      sights.delete(path);
      return bytes;
    }

    const shown = marksOff(text);
    const form = saved ?? shown;
    const now = { disk: bytes && hashOf(bytes), buffer: hashOfText(shown), saved: formOf(form), shown: formOf(shown) };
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
    sights.set(path, now);
    return Buffer.from(marksOn(shown.plain, form));
  }

  async function write(path: string, bytes: Uint8Array, mode?: number): Promise<void> {
    const [old, text] = [await diskFiles.read(path), textOf(bytes)];
    // Until a buffer has been seen, nothing says what the editor does with the marks.
    const saved = sights.get(path)?.saved ?? PLAIN;
    const shown = sights.get(path)?.shown ?? PLAIN;
    const fits = (each: Text | undefined): boolean => each?.bom === saved.bom && each.crlf === saved.crlf;
    const replaceable = old ? fits(textOf(old)) : mode === undefined;
    if (!buffers.write || !buffers.holds(path) || !text || !fits(text) || !replaceable) {
      return diskFiles.write(path, bytes, mode);
    }
    mkdirSync(dirname(path), { recursive: true });
    await buffers.write(path, marksOn(text.plain, shown));
    const disk = await diskFiles.read(path);
    sights.set(path, { disk: disk && hashOf(disk), buffer: hashOfText(text), saved, shown });
  }

  return {
    read: (path) => read(path),
    write,
    remove(path: string): Promise<void> {
      sights.delete(path);
      return diskFiles.remove(path);
    },
  };
}

/** Undefined unless the bytes can be made again from the text and its form. */
function textOf(bytes: Uint8Array): Text | undefined {
  if (bytes.length > MOST_BYTES || bytes.includes(0) || !isUtf8(bytes)) return undefined;
  const whole = asBuffer(bytes).toString();
  const text = marksOff(whole);
  return !text.plain.includes("\r") && marksOn(text.plain, text) === whole ? text : undefined;
}

function marksOff(text: string): Text {
  const bom = text.startsWith(BOM);
  return { bom, crlf: text.includes("\r\n"), plain: text.slice(bom ? 1 : 0).replaceAll("\r\n", "\n") };
}

function marksOn(plain: string, { bom, crlf }: Form): string {
  return (bom ? BOM : "") + (crlf ? plain.replaceAll("\n", "\r\n") : plain);
}

function formOf({ bom, crlf }: Form): Form {
  return { bom, crlf };
}

function hashOfText({ plain }: Text): string {
  return hashOf(Buffer.from(plain));
}
