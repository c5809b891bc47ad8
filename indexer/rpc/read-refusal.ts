import { SECOND_MS } from '@/core/time'
import { type ProblemKind, type RpcProblem, rpcProblem } from './problem'

export interface Refusal {
  httpStatus?: number
  retryAfter?: string | null
  code?: number
  message?: string
}

const RATE_LIMIT = /rate limit|too many requests|request (?:rate|count)|per second|compute units/i
const BEYOND_HEAD = /beyond current head/i
const TOO_MUCH = /\brange\b|too large|too many|more than \d+|response size/i
const STATED_RANGE = /(?:limited to a|up to a|exceeds limit of|maximum block range:?) (\d[\d,]*)/i

function kindOf({ httpStatus = 200, code, message = '' }: Refusal, method: string): ProblemKind {
  if (httpStatus === 429 || code === -32016 || RATE_LIMIT.test(message)) return 'rate_limited'
  if (BEYOND_HEAD.test(message)) return 'lagging'
  if (method === 'eth_getLogs' && (httpStatus === 413 || code === -32005 || TOO_MUCH.test(message))) return 'too_much'
  return code === undefined ? 'unreachable' : 'refused'
}

/** Providers agree on no code, so their words decide too. None of those words is kept. */
export function readRefusal(label: string, method: string, refusal: Refusal): RpcProblem {
  const { httpStatus = 200, code, message = '' } = refusal
  const stated = STATED_RANGE.exec(message)?.[1]?.replaceAll(',', '')
  const notes = [
    httpStatus !== 200 && `HTTP ${httpStatus}`,
    code !== undefined && `code ${code} for ${method}`,
    code === 4444 && 'its history is pruned: add a URL that keeps it',
  ]
  return rpcProblem(label, kindOf(refusal, method), {
    note: notes.filter(Boolean).join(', '),
    maxBlocks: stated ? BigInt(stated) : undefined,
    retryAfterMs: Number(refusal.retryAfter) * SECOND_MS || undefined,
  })
}
