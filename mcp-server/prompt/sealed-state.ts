import { createHash, randomBytes } from 'node:crypto'
import { createRequestStateCodec, type ServerContext } from '@modelcontextprotocol/server'
import { failure } from '@/client/failure'
import { MAX_MANDATE_MINUTES } from '@/core/limits'

/** A tool and its arguments, as the client sent them. */
export type ToolCall = [name: string, given: object]

const digestOf = (call: ToolCall): string => createHash('sha256').update(JSON.stringify(call)).digest('base64url')

/** Carries a call's first result through the client to its second round. Only this process can make or open it. */
export class SealedState {
  readonly #codec = createRequestStateCodec<{ digest: string; result: unknown }>({
    key: randomBytes(32),
    // The Budgetbrake server knows what has lapsed, however long a prompt stood open.
    ttlSeconds: MAX_MANDATE_MINUTES * 60,
  })

  seal(call: ToolCall, result: object): Promise<string> {
    return this.#codec.mint({ digest: digestOf(call), result })
  }

  async open<Result>(call: ToolCall, state: string, context: ServerContext): Promise<Result> {
    const sealed = await this.#codec.verify(state, context).catch(() => undefined)
    if (sealed?.digest === digestOf(call)) return sealed.result as Result
    const message = 'The requestState was altered, belongs to another call, or is from before this MCP server started.'
    throw failure('invalid_request_state', message)
  }
}
