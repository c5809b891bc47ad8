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

export type ProblemKind = keyof typeof EXPLANATIONS

/** Its message is made of our own words and of numbers alone, since a URL, or an answer that repeats it, can hold a key. */
export interface RpcProblem extends Error {
  name: 'RpcProblem'
  kind: ProblemKind
  /** The range of blocks that the provider says it would take. */
  maxBlocks?: bigint
  retryAfterMs?: number
}

type Details = Pick<RpcProblem, 'maxBlocks' | 'retryAfterMs'> & { note?: string }

export function rpcProblem(label: string, kind: ProblemKind, { note, ...details }: Details = {}): RpcProblem {
  const message = `${label} ${EXPLANATIONS[kind]}${note ? ` (${note})` : ''}.`
  return Object.assign(new Error(message), { name: 'RpcProblem' as const, kind, ...details })
}

export function isRpcProblem(error: unknown, ...kinds: ProblemKind[]): error is RpcProblem {
  if (!(error instanceof Error) || error.name !== 'RpcProblem') return false
  return kinds.length === 0 || kinds.includes((error as RpcProblem).kind)
}
