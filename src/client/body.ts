import { isUtf8 } from 'node:buffer'
import { randomUUID } from 'node:crypto'
import { type FileHandle, mkdir, mkdtemp, open } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { MAX_BODY_BYTES, MAX_INLINE_BODY_BYTES } from '@/core/limits'

export interface Body {
  /** The whole body, or how it starts when it is in a file. */
  body: string
  /** Set when `body` is not the text itself. */
  bodyEncoding?: 'base64'
  bodyFile?: string
  /** The size of `bodyFile`. */
  bodyBytes?: number
  /** Why this is not all of it. */
  bodyIncomplete?: 'broke_off' | 'timed_out' | 'too_large' | 'not_saved'
  /** It went to the caller as it came, and no copy is kept. */
  bodyStreamed?: true
}

const PREVIEW_CHARACTERS = 2000
const PREVIEW_BYTES = 96

/**
 * Reads a body, into a file if it is long or binary. It never throws: whatever came is kept, and marked if cut.
 * `redact` applies to the text that is returned. A file holds the bytes as they came.
 */
export async function keepBody(
  chunks: AsyncIterable<Buffer>,
  deadline: AbortSignal,
  folder: string | undefined,
  redact = (text: string): string => text,
): Promise<Body> {
  const head: Buffer[] = []
  const file = new BodyFile(folder)
  let bytes = 0
  let bodyIncomplete: Body['bodyIncomplete']
  try {
    for await (const whole of chunks) {
      const chunk = whole.subarray(0, MAX_BODY_BYTES - bytes)
      if (bytes <= MAX_INLINE_BODY_BYTES) head.push(chunk)
      bytes += chunk.length
      if (bytes > MAX_INLINE_BODY_BYTES) await file.append(file.path ? chunk : Buffer.concat(head))
      if (chunk.length < whole.length) bodyIncomplete = 'too_large'
      if (bodyIncomplete || file.failed) break
    }
  } catch {
    bodyIncomplete = deadline.aborted ? 'timed_out' : 'broke_off'
  }

  const start = Buffer.concat(head)
  if (bytes <= MAX_INLINE_BODY_BYTES) {
    if (isText(start)) return { body: redact(start.toString()), bodyIncomplete }
    await file.append(start)
  }
  await file.close()
  // Streaming leaves out a last character that is not whole.
  const text = new TextDecoder().decode(start, { stream: true })
  const shown = /[\0\uFFFD]/.test(text)
    ? {
        body: start.toString('base64', 0, file.failed ? MAX_INLINE_BODY_BYTES : PREVIEW_BYTES),
        bodyEncoding: 'base64' as const,
      }
    : {
        body: redact(text)
          .slice(0, file.failed ? MAX_INLINE_BODY_BYTES : PREVIEW_CHARACTERS)
          .toWellFormed(),
      }
  if (file.failed) return { ...shown, bodyFile: file.path, bodyIncomplete: 'not_saved' }
  return { ...shown, bodyFile: file.path, bodyBytes: bytes, bodyIncomplete }
}

function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0)
}

/** A file that only this user can read, with a name of our own. It is made by the first write. */
class BodyFile {
  path?: string
  failed = false
  #handle?: FileHandle

  constructor(private readonly folder: string | undefined) {}

  async append(bytes: Buffer): Promise<void> {
    try {
      this.#handle ??= await this.#create()
      await this.#handle.appendFile(bytes)
    } catch {
      this.failed = true
    }
  }

  async close(): Promise<void> {
    await this.#handle?.close().catch(() => (this.failed = true))
  }

  async #create(): Promise<FileHandle> {
    const folder = this.folder ?? (await mkdtemp(join(tmpdir(), 'budgetbrake-response-')))
    await mkdir(folder, { recursive: true, mode: 0o700 })
    const path = resolve(folder, `${randomUUID()}.body`)
    const handle = await open(path, 'wx', 0o600)
    this.path = path
    return handle
  }
}
