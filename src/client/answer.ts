import { PassThrough } from 'node:stream'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import { MPP_CHALLENGE_HEADER, splitHeader } from '@/rails/mpp/messages/offer'
import { CHALLENGE_HEADERS } from '@/rails/x402/messages/challenge'
import type { Body, KeptBody } from './body'
import type { Content } from './results'
import type { Deadline } from './waiting'

/** A stream is read this far ahead of its reader, so that a short one is delivered even if it is never read. */
const READ_AHEAD_BYTES = 2 ** 20

/** What nobody but the seller may see, each under the word that takes its place. The longest comes first. */
export type Secrets = Record<string, string>

export function redact(text: string, secrets: Secrets): string {
  return Object.entries(secrets).reduce((rest, [label, secret]) => rest.replaceAll(secret, `[${label}]`), text)
}

export interface Source {
  /** The URL that answered. */
  url: URL
  response: HttpResponse
  /** Of the request. */
  deadline: Deadline
  /** Some sellers repeat the request in their answer, and until it settles a signature is cash. */
  secrets?: Secrets
}

export interface AnswerReader {
  /** The body from its start. It ends without an error, so see `incomplete`. */
  chunks: AsyncIterable<Buffer>
  /** Ends `chunks` after what has come so far. The answer itself goes on. */
  detach(): void
}

/** A seller's answer, which is read to its end whether or not a caller is still waiting for it. */
export class Answer {
  readonly url: URL
  readonly status: number
  readonly statusText: string
  readonly headers: HttpHeaders
  readonly cookies: string[]
  readonly ended: Promise<void>
  hasEnded = false
  /** Why it ended before the seller had sent it all. */
  incomplete: Body['bodyIncomplete']
  wasStopped = false
  readonly #deadline: Deadline
  readonly #secrets: Secrets
  readonly #streams = new Set<PassThrough>()
  /** Ends the pump's wait for a slow reader. */
  #wake?: () => void
  readonly #wakeUp = (): void => this.#wake?.()

  /** Without a `copy`, a reader must come at once, and gets the only one. */
  constructor(
    source: Source,
    readonly copy?: KeptBody,
  ) {
    const { url, response, deadline, secrets = {} } = source
    const blank = (text: string): string => redact(text, secrets)
    const shown = Object.entries(withoutChallenges(response.headers))
    this.#deadline = deadline
    this.#secrets = secrets
    this.url = url
    this.status = response.status
    this.statusText = blank(response.statusText)
    this.headers = Object.fromEntries(shown.map(([name, text]) => [name, blank(text)]))
    this.cookies = response.cookies.map(blank)
    this.ended = this.#pump(response)
  }

  /** What has been kept so far, which is marked as timed out if more is coming. */
  async describe(inlineBytes: number): Promise<Content> {
    const incomplete = this.hasEnded ? this.incomplete : 'timed_out'
    const body = await this.copy?.describe(inlineBytes, (text) => redact(text, this.#secrets))
    const bodyIncomplete = body?.bodyIncomplete ?? incomplete
    return { httpStatus: this.status, headers: this.headers, body: '', ...body, bodyIncomplete }
  }

  /** Gives what has been kept, and then the rest as it comes. */
  read(): AnswerReader {
    const { copy } = this
    const [keptBytes, live] = [copy?.bytes ?? 0, new PassThrough({ writableHighWaterMark: READ_AHEAD_BYTES })]
    const hasGap = copy?.incomplete !== undefined
    live.on('drain', this.#wakeUp)
    if (this.hasEnded || hasGap) live.end()
    else this.#streams.add(live)
    async function* chunks(): AsyncGenerator<Buffer> {
      if (copy) yield* copy.read(keptBytes)
      if (hasGap) throw new Error(copy?.incomplete)
      yield* live
    }
    const detach = (): void => {
      this.#streams.delete(live)
      live.end()
      this.#wakeUp()
    }
    return { chunks: chunks(), detach }
  }

  /** Ends the connection, unless another reader is still taking the stream. */
  stop(): void {
    if (this.hasEnded || this.#streams.size > 0) return
    this.wasStopped = true
    this.#deadline.abort()
  }

  async #pump(response: HttpResponse): Promise<void> {
    const deadline = this.#deadline
    deadline.signal.addEventListener('abort', this.#wakeUp)
    try {
      for await (const chunk of response.chunks()) {
        for (const stream of this.#streams) stream.write(chunk)
        await this.copy?.append(chunk)
        while ([...this.#streams].some((stream) => stream.writableNeedDrain) && !deadline.signal.aborted)
          await new Promise<void>((resolve) => (this.#wake = resolve))
        // A stream has no limit on its size, but a copy has.
        this.incomplete = this.#streams.size === 0 ? this.copy?.incomplete : undefined
        if (this.incomplete) break
      }
    } catch {
      this.incomplete = deadline.signal.aborted && !this.wasStopped ? 'timed_out' : 'broke_off'
    }
    this.hasEnded = true
    deadline.clear()
    for (const stream of this.#streams) stream.end()
    this.#streams.clear()
  }
}

/** A challenge is for policy to read, so none is passed on, whatever status it came with. Other schemes stay. */
function withoutChallenges(given: HttpHeaders): HttpHeaders {
  const headers = Object.fromEntries(
    Object.entries(given).filter(([name]) => !CHALLENGE_HEADERS.some((one) => one === name)),
  )
  const { [MPP_CHALLENGE_HEADER]: schemes = '', ...rest } = headers
  const { payment, others } = splitHeader(schemes)
  if (payment.length === 0) return headers
  return others.length > 0 ? { ...rest, [MPP_CHALLENGE_HEADER]: others.join(', ') } : rest
}
