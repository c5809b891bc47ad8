import { isUtf8 } from 'node:buffer'
import { randomUUID } from 'node:crypto'
import { MAX_BODY_BYTES, MAX_INLINE_BODY_BYTES } from '@/core/limits'
import type { AnswerKey, AnswerStore } from './answer-store'

export interface Body {
  /** The whole body, or how it starts when it is in a file. */
  body: string
  /** Set when `body` is not the text itself. */
  bodyEncoding?: 'base64'
  bodyFile?: string
  /** The size of `bodyFile`. */
  bodyBytes?: number
  /** Why the body is not complete. */
  bodyIncomplete?: 'broke_off' | 'timed_out' | 'too_large' | 'not_saved'
}

const PREVIEW_CHARACTERS = 2000
const PREVIEW_BYTES = 96

/** A copy of an answer's body, made as the body arrives: in memory while it is short, and after that in the store. */
export class KeptBody {
  /** Why the copy will never be whole. */
  incomplete: Body['bodyIncomplete']
  /** How many bytes have been kept. */
  bytes = 0
  /** The first chunks, up to the one that passes the size for memory. */
  readonly #start: Buffer[] = []
  #location?: string
  /** The last write to the store, which the next write waits for. Undefined while the body is only in memory. */
  #saving?: Promise<void>
  #isFileShown = false
  readonly #readers = new Set<object>()
  readonly #key: AnswerKey

  constructor(
    private readonly store: AnswerStore,
    owner: string,
    kind: AnswerKey['kind'],
  ) {
    this.#key = { owner, id: randomUUID(), kind }
  }

  /** Never throws. If a chunk cannot be kept, `incomplete` says why. */
  async append(whole: Buffer): Promise<void> {
    if (this.incomplete) return
    const chunk = whole.subarray(0, MAX_BODY_BYTES - this.bytes)
    if (this.bytes <= MAX_INLINE_BODY_BYTES) this.#start.push(chunk)
    this.bytes += chunk.length
    if (chunk.length < whole.length) this.incomplete = 'too_large'
    if (this.#saving) await this.#write(chunk)
    else if (this.bytes > MAX_INLINE_BODY_BYTES) await this.#write(Buffer.concat(this.#start))
  }

  /** The start of the body, as text. */
  text(): string {
    return Buffer.concat(this.#start).toString()
  }

  /** The body so far, as an agent is shown it. `redact` applies only to the returned text, not to the stored bytes. */
  async describe(inlineBytes: number, redact = (text: string): string => text): Promise<Body> {
    const [start, bodyBytes] = [Buffer.concat(this.#start), this.bytes]
    if (bodyBytes <= inlineBytes && isUtf8(start) && !start.includes(0))
      return { body: redact(start.toString()), bodyIncomplete: this.incomplete }
    await (this.#saving ?? this.#write(start))
    this.#isFileShown = true
    await this.store.prune(this.#key)
    const isSaved = this.incomplete !== 'not_saved'
    // With `stream`, the decoder leaves out a last character that is cut in two.
    const text = new TextDecoder().decode(start, { stream: true })
    const preview = redact(text).slice(0, isSaved ? PREVIEW_CHARACTERS : MAX_INLINE_BODY_BYTES)
    const shown: Body = /[\0\uFFFD]/.test(text)
      ? { body: start.toString('base64', 0, isSaved ? PREVIEW_BYTES : MAX_INLINE_BODY_BYTES), bodyEncoding: 'base64' }
      : { body: preview.toWellFormed() }
    return {
      ...shown,
      bodyFile: this.#location,
      bodyBytes: isSaved ? bodyBytes : undefined,
      bodyIncomplete: this.incomplete,
    }
  }

  /** Streams the first `bytes` of the body. Throws if they are no longer stored. */
  async *read(bytes: number): AsyncGenerator<Buffer> {
    const start = Buffer.concat(this.#start).subarray(0, bytes)
    if (start.length > 0) yield start
    if (start.length === bytes) return
    await this.#saving
    if (this.incomplete === 'not_saved' || !this.#location) throw new Error('the file could not be written')
    yield* this.store.read(this.#key, start.length, bytes)
  }

  isAvailable(): boolean {
    return this.#location === undefined || this.store.has(this.#key)
  }

  /** Keeps `tidy` from deleting the stored body, until the returned function is called. */
  hold(): () => void {
    const reader = {}
    this.#readers.add(reader)
    return () => this.#readers.delete(reader)
  }

  /** Deletes the stored body if nobody needs it or was told its location. Otherwise has the store make room for it. */
  async tidy(isStillNeeded: boolean): Promise<void> {
    await this.#saving
    if (!this.#location || this.#isFileShown) return
    if (isStillNeeded || this.#readers.size > 0) await this.store.prune(this.#key)
    else await this.store.delete(this.#key)
  }

  #write(bytes: Buffer): Promise<void> {
    const write = async (): Promise<void> => {
      if (this.incomplete === 'not_saved') return
      this.#location ??= await this.store.create(this.#key)
      await this.store.append(this.#key, bytes)
    }
    this.#saving = (this.#saving ?? Promise.resolve()).then(write).catch(() => void (this.incomplete = 'not_saved'))
    return this.#saving
  }
}
