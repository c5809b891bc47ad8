const MAX_PIECES = 64

/** Bytes that arrive in pieces. It joins them as it goes, since a piece of one byte costs hundreds in memory. */
export class ChunkList {
  bytes = 0
  #pieces: Buffer[] = []

  push(chunk: Buffer): void {
    this.#pieces.push(chunk)
    this.bytes += chunk.length
    if (this.#pieces.length > MAX_PIECES) this.join()
  }

  join(): Buffer {
    const [first] = this.#pieces
    if (first && this.#pieces.length === 1) return first
    const whole = Buffer.concat(this.#pieces)
    this.#pieces = [whole]
    return whole
  }

  /** Empties the list, and returns what it held. */
  take(): Buffer {
    const whole = this.join()
    ;[this.#pieces, this.bytes] = [[], 0]
    return whole
  }
}

/** Hands bytes from a writer to one reader. The writer should wait while it `isFull`, until `onDrain` is called. */
export class ChunkQueue {
  readonly #waiting = new ChunkList()
  #hasEnded = false
  #wake?: () => void

  constructor(
    private readonly maxBytes: number,
    private readonly onDrain: () => void,
  ) {}

  get isFull(): boolean {
    return this.#waiting.bytes >= this.maxBytes
  }

  push(chunk: Buffer): void {
    if (this.#hasEnded) return
    this.#waiting.push(chunk)
    this.#wake?.()
  }

  /** The reader still gets what has been pushed. */
  end(): void {
    this.#hasEnded = true
    this.#wake?.()
  }

  /** Drops what has been pushed, and all that follows. */
  discard(): void {
    this.end()
    this.#take()
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    while (this.#waiting.bytes > 0 || !this.#hasEnded) {
      if (this.#waiting.bytes > 0) yield this.#take()
      else await new Promise<void>((resolve) => (this.#wake = resolve))
    }
  }

  #take(): Buffer {
    const chunk = this.#waiting.take()
    this.onDrain()
    return chunk
  }
}

const BYTES_PER_TURN = 256 * 1024
/** Passing on a chunk takes time however short it is. */
const MIN_CHUNK_COST = 8 * 1024

/** Lets a group of streams move only so much in each turn of the event loop, so that other work gets its turns. */
export class Pace {
  #bytes = 0
  readonly #waiting: { cost: number; go: () => void }[] = []

  async *of(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const cost = Math.max(chunk.length, MIN_CHUNK_COST)
      if (this.#bytes < BYTES_PER_TURN) this.#spend(cost)
      else await new Promise<void>((go) => this.#waiting.push({ cost, go }))
      yield chunk
    }
  }

  #spend(cost: number): void {
    if (this.#bytes === 0) setImmediate(this.#nextTurn)
    this.#bytes += cost
  }

  readonly #nextTurn = (): void => {
    this.#bytes = 0
    for (let next; this.#bytes < BYTES_PER_TURN && (next = this.#waiting.shift()); next.go()) this.#spend(next.cost)
  }
}

export type Replacement = readonly [from: Buffer, to: Buffer]

/**
 * Replaces byte sequences in a stream, also where one is split between chunks. A chunk's end is held back if it may
 * be the start of a sequence, and is at least `minHeldBytes` long.
 */
export async function* replaceBytes(
  chunks: AsyncIterable<Buffer>,
  replacements: Replacement[],
  minHeldBytes = 1,
): AsyncGenerator<Buffer> {
  let held: Buffer | undefined
  let broke: { error: unknown } | undefined
  try {
    for await (const chunk of chunks) {
      const bytes = replacements.reduce(replaceAll, held ? Buffer.concat([held, chunk]) : chunk)
      const end = Math.min(bytes.length, ...replacements.map(([from]) => startOfCutOff(bytes, from, minHeldBytes)))
      held = end < bytes.length ? Buffer.from(bytes.subarray(end)) : undefined
      if (end > 0) yield bytes.subarray(0, end)
    }
  } catch (error) {
    broke = { error }
  }
  if (held) yield held
  if (broke) throw broke.error
}

function replaceAll(bytes: Buffer, [from, to]: Replacement): Buffer {
  const parts: Buffer[] = []
  let start = 0
  for (let at; (at = bytes.indexOf(from, start)) >= 0; start = at + from.length)
    parts.push(bytes.subarray(start, at), to)
  return start === 0 ? bytes : Buffer.concat([...parts, bytes.subarray(start)])
}

/** Where `bytes` ends with the start of `sequence`, or else the length of `bytes`. */
function startOfCutOff(bytes: Buffer, sequence: Buffer, minBytes: number): number {
  const lead = sequence.subarray(0, minBytes)
  for (let at = Math.max(bytes.length - sequence.length + 1, 0); (at = bytes.indexOf(lead, at)) >= 0; at++)
    if (bytes.subarray(at).equals(sequence.subarray(0, bytes.length - at))) return at
  return bytes.length
}
