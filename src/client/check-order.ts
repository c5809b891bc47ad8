import { unescape } from 'node:querystring'
import { pipeline, Readable, type Transform } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import { MAX_BODY_BYTES } from '@/core/limits'
import { JsonRpcScanner } from '@/rails/paid-request/messages/json-rpc-scanner'
import { kindOf, rootOf } from '@/rails/paid-request/messages/json-spans'
import { type Failure, failure, isFailure } from './failure'
import { CALL_SIGN, CALL_SIGN_BYTES, refuseWideJson } from './mcp/call'
import type { Order } from './order'
import type { HttpRequest } from './send-request'

/** Any of Budgetbrake's keys and tokens. */
const OUR_KEY = /bb_[a-z]+_[0-9a-f]{48}/
const EXPANDERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
])
/** The content types under which a server might read a body as JSON. */
const MAY_BE_JSON = /^$|json|^text\/plain|x-www-form-urlencoded/i

const refuse = (message: string): Failure => failure('invalid_request', message)

/** Throws a `Failure` for a request that may not be sent to any seller, even unpaid. */
export async function checkOrder({ request, mcpCall }: Order): Promise<void> {
  for (const [field, text] of Object.entries({ url: request.url.href, headers: JSON.stringify(request.headers) }))
    if (holdsOurKey(text)) throw refuse(`${field}: holds a Budgetbrake key, which the seller would get. Leave it out.`)
  mcpCall()
  await refuseCompressedCall(request)
}

export function holdsOurKey(text: string): boolean {
  return OUR_KEY.test(unescape(text))
}

/** Compression would hide a call's tool from the rules, and its id from the search for an earlier payment. */
async function refuseCompressedCall({ headers, body }: HttpRequest): Promise<void> {
  const encoding = headers['content-encoding']?.toLowerCase()
  if (!body || !encoding || encoding === 'identity') return
  const type = headers['content-type'] ?? ''
  const expander = EXPANDERS.get(encoding)?.()
  const source = Readable.from(Buffer.isBuffer(body) ? [body] : body.chunks())
  // A pipeline's error also ends the reading of its last stream.
  const expanded = expander && pipeline(source, expander, () => undefined)
  const kind = expanded ? await classify(expanded, type) : 'unreadable'
  if (kind === 'call') throw refuse('body: is a JSON-RPC call, so it must be plain UTF-8. Send it uncompressed.')
  if (kind === 'too_large')
    throw refuse(`body: is JSON that expands to more than the limit of ${MAX_BODY_BYTES / 2 ** 20} MB.`)
  if (kind === 'unreadable' && MAY_BE_JSON.test(type))
    throw refuse('body: cannot be expanded, and may hide an MCP call. Send it uncompressed, or as gzip, deflate or br.')
}

/** Reads block by block, and no further than it must. */
async function classify(
  blocks: AsyncIterable<Buffer>,
  type: string,
): Promise<'call' | 'other' | 'too_large' | 'unreadable'> {
  const scanner = new JsonRpcScanner(0)
  let [bytes, tail] = [0, '']
  try {
    for await (const block of blocks) {
      if (bytes === 0) {
        refuseWideJson({ 'content-type': type }, block)
        const root = rootOf(block)
        if (root.start < block.length && kindOf(block, root) === 'other') return 'other'
      }
      if ((bytes += block.length) > MAX_BODY_BYTES) return 'too_large'
      const text = tail + block.toString('latin1')
      if (CALL_SIGN.test(text)) return 'call'
      tail = text.slice(-CALL_SIGN_BYTES)
      scanner.push(block)
    }
  } catch (error) {
    if (isFailure(error)) throw error
    return 'unreadable'
  }
  return scanner.finish() ? 'call' : 'other'
}
