import { SECOND_MS } from '@/core/time'

const EXPLANATIONS = {
  unreachable: 'cannot be reached',
  timeout: 'does not answer in time',
  rate_limited: 'keeps refusing for its rate limit',
  wrong_chain: 'serves another chain',
  lagging: 'is behind the blocks that were read before',
  stalled: 'shows no new block',
  other_fork: 'is on another fork than the blocks that were read before',
  too_much: 'refuses to give the logs of even one block',
  no_state: 'cannot tell the state of the confirmed block',
  refused: 'answers with an error',
  malformed: 'gives an answer that makes no sense',
  moved: 'changed its blocks while they were being read',
}

export type RpcErrorKind = keyof typeof EXPLANATIONS

/** An RPC failure. Its message never quotes the URL or the provider's answer, since either can hold an API key. */
export interface RpcError extends Error {
  name: 'RpcError'
  kind: RpcErrorKind
  /** The range of blocks that the provider says it would take. */
  maxBlocks?: bigint
  retryAfterMs?: number
}

type Details = Pick<RpcError, 'maxBlocks' | 'retryAfterMs'> & { note?: string }

export function rpcError(label: string, kind: RpcErrorKind, { note, ...details }: Details = {}): RpcError {
  const message = `${label} ${EXPLANATIONS[kind]}${note ? ` (${note})` : ''}.`
  return Object.assign(new Error(message), { name: 'RpcError' as const, kind, ...details })
}

export function isRpcError(error: unknown, ...kinds: RpcErrorKind[]): error is RpcError {
  if (!(error instanceof Error) || error.name !== 'RpcError') return false
  return kinds.length === 0 || kinds.includes((error as RpcError).kind)
}

export interface ErrorResponse {
  httpStatus?: number
  retryAfter?: string | null
  code?: number
  message?: string
}

const RATE_LIMIT = /rate limit|too many requests|request (?:rate|count)|per second|compute units/i
const BEYOND_HEAD = /beyond current head/i
const TOO_MUCH = /\brange\b|too large|too many|more than \d+|response size/i
const STATED_RANGE = /(?:limited to a|up to a|exceeds limit of|maximum block range:?) (\d[\d,]*)/i

function kindOf({ httpStatus = 200, code, message = '' }: ErrorResponse, method: string): RpcErrorKind {
  if (httpStatus === 429 || code === -32016 || RATE_LIMIT.test(message)) return 'rate_limited'
  if (BEYOND_HEAD.test(message)) return 'lagging'
  if (method === 'eth_getLogs' && (httpStatus === 413 || code === -32005 || TOO_MUCH.test(message))) return 'too_much'
  return code === undefined ? 'unreachable' : 'refused'
}

/** Classifies a provider's error by its code and its text, since codes are not standard. The text is not kept. */
export function classifyRpcError(label: string, method: string, response: ErrorResponse): RpcError {
  const { httpStatus = 200, code, message = '' } = response
  const stated = STATED_RANGE.exec(message)?.[1]?.replaceAll(',', '')
  const notes = [
    httpStatus !== 200 && `HTTP ${httpStatus}`,
    code !== undefined && `code ${code} for ${method}`,
    code === 4444 && 'its history is pruned: add a URL that keeps it',
  ]
  return rpcError(label, kindOf(response, method), {
    note: notes.filter(Boolean).join(', '),
    maxBlocks: stated ? BigInt(stated) : undefined,
    retryAfterMs: Number(response.retryAfter) * SECOND_MS || undefined,
  })
}
