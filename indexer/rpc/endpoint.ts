import { getHttpRpcClient, type HttpRpcClient } from 'viem/utils'
import { z } from 'zod'
import { MINUTE_MS, SECOND_MS } from '@/core/time'
import { classifyRpcError, type ErrorResponse, isRpcError, type RpcError, rpcError } from './errors'
import { LogRange } from './log-range'
import { pause } from './pause'

const TIMEOUT_MS = 10 * SECOND_MS
const RATE_LIMIT_TRIES = 6
const SHORTEST_GAP_MS = 25
const LONGEST_GAP_MS = 2 * SECOND_MS
/** If a provider asks for a longer wait than this, the request fails over to another URL. */
const LONGEST_WAIT_MS = 5 * SECOND_MS

const errorSchema = z.object({ code: z.int().optional().catch(undefined), message: z.string().catch('') })

/** A client for one RPC URL that adapts to its limits. Its errors never include the URL, which can hold a key. */
export class Endpoint {
  readonly range = new LogRange()
  private readonly client: HttpRpcClient
  private gapMs = 0
  private nextRequestAt = 0
  private closedUntil = 0

  constructor(
    readonly label: string,
    url: string,
    private readonly signal: AbortSignal,
  ) {
    this.client = getHttpRpcClient(url, { timeout: TIMEOUT_MS, fetchOptions: { signal } })
  }

  /** Sends a request and parses its result. On a rate limit it retries, and spaces later requests out. */
  async request<Result>(
    method: string,
    params: unknown[],
    schema: z.ZodType<Result>,
    maxBytes?: number,
  ): Promise<Result> {
    if (performance.now() < this.closedUntil) throw rpcError(this.label, 'rate_limited')
    for (let tries = 1; ; tries++) {
      const startAt = Math.max(this.nextRequestAt, performance.now())
      this.nextRequestAt = startAt + this.gapMs
      await pause(startAt - performance.now(), this.signal)
      try {
        const parsed = schema.safeParse(await this.send(method, params, maxBytes))
        if (!parsed.success) throw rpcError(this.label, 'malformed', { note: method })
        this.gapMs = Math.floor(this.gapMs * 0.95)
        return parsed.data
      } catch (error) {
        if (!isRpcError(error, 'rate_limited')) throw error
        this.gapMs = Math.min(Math.max(2 * this.gapMs, SHORTEST_GAP_MS), LONGEST_GAP_MS)
        const { retryAfterMs = this.gapMs } = error
        const isLong = retryAfterMs > LONGEST_WAIT_MS
        if (isLong) this.closedUntil = performance.now() + Math.min(retryAfterMs, MINUTE_MS)
        if (isLong || tries === RATE_LIMIT_TRIES) throw error
        this.nextRequestAt = Math.max(this.nextRequestAt, performance.now() + retryAfterMs)
      }
    }
  }

  private async send(method: string, params: unknown[], maxResponseBodySize?: number): Promise<unknown> {
    const response: ErrorResponse = {}
    const onResponse = ({ status, headers }: Response): void => {
      response.httpStatus = status
      response.retryAfter = headers.get('retry-after')
    }
    const request = { body: { method, params }, onResponse, maxResponseBodySize }
    const answer = await this.client.request(request).catch((error: unknown) => {
      this.signal.throwIfAborted()
      throw this.readFailure(error as Error, method, response)
    })
    if (!answer.error) return answer.result
    throw classifyRpcError(this.label, method, { ...response, ...errorSchema.safeParse(answer.error).data })
  }

  private readFailure({ name, cause }: Error, method: string, response: ErrorResponse): RpcError {
    if (name === 'TimeoutError') return rpcError(this.label, 'timeout')
    if (name === 'ResponseBodyTooLargeError') return rpcError(this.label, 'too_much')
    const error = name === 'RpcRequestError' ? errorSchema.safeParse(cause).data : undefined
    return classifyRpcError(this.label, method, { ...response, ...error })
  }
}
