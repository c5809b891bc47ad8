/** A server-sent event with the blank line that ends it, or a piece of one that is too long to hold. */
export interface EventPart {
  bytes: Buffer
  isFirst: boolean
  isLast: boolean
}

const BLANK_LINE = /(?:\r\n|\n|\r(?!\n)){2}/g
/** A blank line may start this many bytes before the chunk that ends it. */
const OVERLAP_BYTES = 3

/** Cuts an event stream into its events, with every byte kept. It holds little more than `maxBytes` at a time. */
export class EventSplitter {
  #held: Buffer[] = []
  #heldBytes = 0
  #tail = ''
  #isFirst = true

  constructor(private readonly maxBytes: number) {}

  push(chunk: Buffer): EventPart[] {
    const parts: EventPart[] = []
    const text = this.#tail + chunk.toString('latin1')
    let taken = 0
    for (const { index, 0: blank } of text.matchAll(BLANK_LINE)) {
      const end = index + blank.length - this.#tail.length
      this.#held.push(chunk.subarray(taken, end))
      parts.push(this.#take(true))
      taken = end
    }
    this.#tail = text.slice(taken && taken + this.#tail.length).slice(-OVERLAP_BYTES)
    this.#held.push(chunk.subarray(taken))
    this.#heldBytes += chunk.length - taken
    if (this.#heldBytes > (this.#isFirst ? this.maxBytes : 0)) parts.push(this.#take(false))
    return parts
  }

  /** The bytes of an event that has not ended. */
  rest(): Buffer {
    return Buffer.concat(this.#held)
  }

  #take(isLast: boolean): EventPart {
    const part = { bytes: this.rest(), isFirst: this.#isFirst, isLast }
    ;[this.#held, this.#heldBytes, this.#isFirst] = [[], 0, isLast]
    return part
  }
}

/** The event's `data` lines, joined. */
export function dataOf(event: Buffer): string {
  const lines = new TextDecoder().decode(event).split(/\r\n|\n|\r/)
  return lines.flatMap((line) => (line.startsWith('data:') ? line.slice('data:'.length) : [])).join('\n')
}

export function isEventStream(contentType = ''): boolean {
  return /^\s*text\/event-stream/i.test(contentType)
}
