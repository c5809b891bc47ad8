import { ChunkQueue, replaceBytes, type Replacement } from '@/http/chunks'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import type { Body, KeptBody } from './body'
import type { Failure } from './failure'
import type { Payment } from './library/types'
import { SCHEMES } from './schemes'
import type { Secrets } from './schemes/scheme'
import type { AllowedRequest } from './send-request'
import type { Deadline } from './waiting'

/** A stream is read this far ahead of its reader, so a short answer counts as delivered even if nobody reads it. */
const READ_AHEAD_BYTES = 2 ** 20

export function redact(text: string, secrets: Secrets): string {
  return Object.entries(secrets).reduce((rest, [label, secret]) => rest.replaceAll(secret, `[${label}]`), text)
}

/** A shorter start of a secret is not held back for the next chunk, since ordinary text ends that way too. */
const SECRET_LEAD_BYTES = 16

/** Redacts the body as it arrives. Each label is padded to the length of its secret, so `Content-Length` stays true. */
export function redactBody(response: HttpResponse, secrets: Secrets): HttpResponse {
  const replacements = Object.entries(secrets).flatMap(([label, secret]) =>
    // The second is for a secret whose start has already been passed on.
    [secret, secret.slice(SECRET_LEAD_BYTES)]
      .filter(({ length }) => length > SECRET_LEAD_BYTES)
      .map((text): Replacement => [Buffer.from(text), Buffer.from(`[${label}]`.padEnd(Buffer.byteLength(text), '*'))]),
  )
  return { ...response, chunks: () => replaceBytes(response.chunks(), replacements, SECRET_LEAD_BYTES) }
}

interface Source {
  /** The URL that answered. */
  url: URL
  response: HttpResponse
  /** The request's deadline. */
  deadline: Deadline
  /** Text to redact. Some sellers echo the request, and anyone who holds an unsettled signature can spend it. */
  secrets?: Secrets
}

/** An answer that cost nothing. Its body must still be read or dropped. */
export interface FreeAnswer extends Source {
  status: 'free'
  signedIn?: true
  /** Set near the end of an MCP server's event stream that began before the server named a price. */
  payment?: Payment
}

/**
 * One caller's handle on a paid answer. If the caller cancels or times out before `confirm`, a retry gets the answer.
 */
export interface PaidAnswer {
  status: 'paid'
  answer: Answer
  payment: Payment
  /** The request that was paid for, without its headers and body, which a retry brings again. */
  request: Omit<AllowedRequest, 'headers' | 'body'>
  /** The JSON-RPC ids of the request that was answered. */
  callIds?: string[]
  /** Aborts when the caller cancels, or its time is up. */
  deadline: Deadline
  /** Reports that the caller has the answer. After this, the same request is a new purchase. */
  confirm(): Promise<void>
  /** Keeps the answer for a retry, because this caller did not get all of it. */
  leave(): void
  /** Call when the caller has finished streaming. Deletes a stored body that no retry will need. */
  release(): Promise<void>
  /** The error for a caller that cancelled or timed out. */
  unfinished(): Failure
}

export interface Content extends Body {
  httpStatus: number
  headers: HttpHeaders
}

export interface AnswerReader {
  /** The body from its start. A body that breaks off ends without an error, so check the answer's `incomplete`. */
  chunks: AsyncIterable<Buffer>
  /** Ends `chunks` after what has arrived so far. The answer is still read to its end. */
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
  /** Why the answer ended before the seller had sent all of it. */
  incomplete: Body['bodyIncomplete']
  wasStopped = false
  readonly #deadline: Deadline
  readonly #secrets: Secrets
  readonly #streams = new Set<ChunkQueue>()
  /** Wakes `#pump` while it waits for a slow reader. */
  #wake?: () => void
  readonly #wakeUp = (): void => this.#wake?.()

  /** Without a `copy`, nothing is kept, so call `read` at once. */
  constructor(
    source: Source,
    readonly copy?: KeptBody,
  ) {
    const { url, response, deadline, secrets = {} } = source
    const blank = (text: string): string => redact(text, secrets)
    const shown = Object.entries(SCHEMES.reduce((rest, scheme) => scheme.hideChallenge(rest), response.headers))
    this.#deadline = deadline
    this.#secrets = secrets
    this.url = url
    this.status = response.status
    this.statusText = blank(response.statusText)
    this.headers = Object.fromEntries(shown.map(([name, text]) => [name, blank(text)]))
    this.cookies = response.cookies.map(blank)
    this.ended = this.#pump(response)
  }

  /** The answer so far, as an agent is shown it. A body that is still arriving is marked as timed out. */
  async describe(inlineBytes: number): Promise<Content> {
    const incomplete = this.hasEnded ? this.incomplete : 'timed_out'
    const body = await this.copy?.describe(inlineBytes, (text) => redact(text, this.#secrets))
    const bodyIncomplete = body?.bodyIncomplete ?? incomplete
    return { httpStatus: this.status, headers: this.headers, body: '', ...body, bodyIncomplete }
  }

  /** Streams what has been kept, and then the rest as it arrives. */
  read(aheadBytes = READ_AHEAD_BYTES): AnswerReader {
    const { copy } = this
    const [keptBytes, live] = [copy?.bytes ?? 0, new ChunkQueue(aheadBytes, this.#wakeUp)]
    const hasGap = copy?.incomplete !== undefined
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
        for (const stream of this.#streams) stream.push(chunk)
        await this.copy?.append(chunk)
        while ([...this.#streams].some((stream) => stream.isFull) && !deadline.signal.aborted)
          await new Promise<void>((resolve) => (this.#wake = resolve))
        // Stop when the copy is full, unless someone is streaming: only the copy has a size limit.
        this.incomplete = this.#streams.size === 0 ? this.copy?.incomplete : undefined
        if (this.incomplete) break
      }
    } catch {
      this.incomplete = deadline.signal.aborted && !this.wasStopped ? 'timed_out' : 'broke_off'
    }
    await this.copy?.flush()
    this.hasEnded = true
    deadline.clear()
    for (const stream of this.#streams) stream.end()
    this.#streams.clear()
  }
}
