import type { IncomingMessage } from 'node:http'
import { PassThrough, type Transform } from 'node:stream'
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib'
import { SECOND_MS } from '@/core/time'
import type { HttpHeaders } from '@/wire/headers'

// These flush modes give all that can be expanded of a body that breaks off.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH })
const unbrotli = (): Transform => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })
const DECODERS = new Map([
  ['gzip', unzip],
  ['deflate', unzip],
  ['br', unbrotli],
])

/** A response whose body has yet to be read or discarded. Its headers describe the body as `chunks` gives it. */
export interface HttpResponse {
  status: number
  statusText: string
  headers: HttpHeaders
  /** Each `Set-Cookie` by itself, since they cannot be told apart once joined. */
  cookies: string[]
  /** The expanded body. It gives all that arrived, and then throws if the body broke off. */
  chunks(): AsyncIterable<Buffer>
  /** Gives up a body that nobody has begun to read. */
  discard(): void
  /** Ends the connection, and with it `chunks`. */
  cut(): void
}

export class NodeResponse implements HttpResponse {
  readonly status: number
  readonly statusText: string
  readonly headers: HttpHeaders
  readonly cookies: string[]
  readonly #message: IncomingMessage
  readonly #body: Transform

  constructor(message: IncomingMessage) {
    this.#message = message
    this.status = message.statusCode ?? 0
    this.statusText = message.statusMessage ?? ''
    this.cookies = message.headers['set-cookie'] ?? []
    this.headers = Object.fromEntries(
      Object.entries(message.headers).map(([name, value = '']) => [name, [value].flat().join(', ')]),
    )
    const decoder = DECODERS.get(this.headers['content-encoding']?.toLowerCase() ?? '')
    if (decoder) {
      delete this.headers['content-encoding']
      delete this.headers['content-length']
    }
    const body = (this.#body = decoder?.() ?? new PassThrough())
    // Whoever reads the body gets its error, and a body that nobody reads must not raise one.
    body.on('error', () => message.destroy())
    message.pipe(body, { end: false })
    // An ordinary pipeline would drop what is still buffered when the connection breaks.
    message.on('close', () => {
      message.unpipe(body)
      for (let rest: unknown = message.read(); rest !== null; rest = message.read()) body.write(rest)
      body.end()
    })
  }

  async *chunks(): AsyncGenerator<Buffer> {
    try {
      yield* this.#body
      if (!this.#message.complete) throw new Error('the response broke off')
    } finally {
      this.#message.destroy()
    }
  }

  cut(): void {
    this.#message.destroy()
  }

  /** Lets a short body pass, which keeps the connection for the next request, and cuts a long one. */
  discard(): void {
    this.#message.unpipe(this.#body).resume()
    if (!this.#message.complete) setTimeout(() => this.#message.complete || this.#message.destroy(), SECOND_MS).unref()
  }
}
