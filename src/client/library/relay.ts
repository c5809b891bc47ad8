import { once } from 'node:events'
import { PassThrough } from 'node:stream'
import { MAX_INLINE_BODY_BYTES } from '@/core/limits'
import type { Body } from '../body'
import type { HttpResponse } from '../http-response'

/** Read ahead of the caller, so that a short response is delivered and reported even if its body is never read. */
const READ_AHEAD_BYTES = 2 ** 20

export function incomplete(why: string): TypeError {
  return new TypeError(`The response is incomplete: ${why}.`)
}

/** Carries a seller's body to the caller. It ends only after the receipt, so a program may exit once it has read it. */
export class Relay {
  readonly #buffer = new PassThrough({ writableHighWaterMark: READ_AHEAD_BYTES })
  readonly #dropped = new AbortController()
  #error: unknown

  constructor(
    private readonly response: HttpResponse,
    private readonly deadline: AbortSignal,
  ) {}

  open(): ReadableStream<Uint8Array> {
    const chunks = this.#buffer[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const { done, value } = await chunks.next()
      if (this.#dropped.signal.aborted) return
      if (!done) controller.enqueue(value)
      else if (this.#error === undefined) controller.close()
      else controller.error(this.#error)
    }
    const cancel = (): void => {
      this.#dropped.abort()
      // Wakes the pump, if it waits for room.
      this.#buffer.emit('drain')
      this.response.cut()
    }
    // No queue of its own, since an error would empty it.
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 })
  }

  /** Gives a copy of a short, whole body, for its key to give again. */
  async pump(): Promise<Body> {
    const copy: Buffer[] = []
    let bytes = 0
    try {
      for await (const chunk of this.response.chunks()) {
        this.#dropped.signal.throwIfAborted()
        bytes += chunk.length
        if (bytes <= MAX_INLINE_BODY_BYTES) copy.push(chunk)
        if (!this.#buffer.write(chunk)) await once(this.#buffer, 'drain', { signal: this.deadline })
      }
      this.#dropped.signal.throwIfAborted()
    } catch {
      return { body: '', bodyStreamed: true, bodyIncomplete: this.deadline.aborted ? 'timed_out' : 'broke_off' }
    }
    if (bytes > MAX_INLINE_BODY_BYTES) return { body: '', bodyStreamed: true }
    return { body: Buffer.concat(copy).toString('base64'), bodyEncoding: 'base64' }
  }

  end({ bodyIncomplete }: Body): void {
    if (bodyIncomplete) this.fail(incomplete(bodyIncomplete))
    else this.#buffer.end()
  }

  /** The caller gets all that came, and then the error. */
  fail(error: unknown): void {
    this.#error = error
    this.#buffer.end()
  }
}
