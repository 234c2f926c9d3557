import type { Hash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { shortHash } from "../../log/ids.ts";
import type { Blobs } from "../../log/store.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { messageOf } from "../../text/strings.ts";
import { errorCode } from "../text/text-file.ts";
import { makePrivateFolder } from "./folders.ts";

type BlobStream = ReturnType<Blobs["stream"]>;

const BLOB_ID = /^[0-9a-f]{64}$/;

/** Loaded on first use: `node:crypto` costs milliseconds of start-up. */
function sha256(): Hash {
  return process.getBuiltinModule("node:crypto").createHash("sha256");
}

/** Blobs as files named by their hash. Every session shares `folder`, so a fork has them without a copy. */
export function fileBlobs(folder: string): Blobs {
  function stream(): BlobStream {
    const hash = sha256();
    const partial = join(folder, `${process.pid}-${Math.random().toString(36).slice(2)}.part`);
    let failure: Error | undefined;
    // The file is opened for each write, so a stream that is never ended holds nothing open.
    function write(bytes: Uint8Array): void {
      if (failure) throw failure;
      try {
        makePrivateFolder(folder);
        appendFileSync(partial, bytes, { mode: 0o600 });
        hash.update(bytes);
      } catch (cause) {
        failure = new Error(`Could not save to ${folder}: ${messageOf(cause)}`, { cause });
        if (existsSync(partial)) rmSync(partial);
        throw failure;
      }
    }
    return {
      write,
      async end() {
        write(new Uint8Array());
        const id = hash.digest("hex");
        renameSync(partial, join(folder, id));
        return id;
      },
    };
  }
  return {
    stream,
    put: (bytes) => whole(stream(), bytes),
    async get(id) {
      try {
        return BLOB_ID.test(id) ? readFileSync(join(folder, id)) : undefined;
      } catch (error) {
        if (errorCode(error) === "ENOENT") return undefined;
        throw error;
      }
    },
  };
}

/** Holds a link to each session that lies outside the weft home and uses its blobs, so that pruning spares those. */
export const SESSIONS_ELSEWHERE = "sessions-elsewhere";

export function noteSessionElsewhere(weftHome: string, file: string): void {
  const folder = join(weftHome, SESSIONS_ELSEWHERE);
  // The link may be there already. A home that cannot be written gets no blobs either.
  orUndefined(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    symlinkSync(file, join(folder, shortHash(file)));
  });
}

/** Blobs in memory. One that is missing is looked for in `inherited`. */
export function memoryBlobs(inherited?: Blobs): Blobs {
  const stored = new Map<string, Uint8Array>();
  function stream(): BlobStream {
    const chunks: Buffer[] = [];
    return {
      write: (bytes) => void chunks.push(Buffer.from(bytes)),
      async end() {
        const bytes = Buffer.concat(chunks.splice(0));
        const id = sha256().update(bytes).digest("hex");
        stored.set(id, bytes);
        return id;
      },
    };
  }
  return { stream, put: (bytes) => whole(stream(), bytes), get: async (id) => stored.get(id) ?? inherited?.get(id) };
}

async function whole(stream: BlobStream, bytes: Uint8Array): Promise<string> {
  stream.write(bytes);
  return stream.end();
}
