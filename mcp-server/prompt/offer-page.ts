import { randomUUID } from 'node:crypto'
import {
  type ClientCapabilities,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server'
import { throwIfCancelled } from '@/client/failure'
import { withinTime } from '@/client/waiting'
import { SECOND_MS } from '@/core/time'
import type { SealedState, ToolCall } from './sealed-state'

export type PromptOutcome = 'opened' | 'declined' | 'cancelled' | 'failed' | 'unsupported'

/** Something that waits for a person, and how the call goes on. */
export interface Question {
  url: string
  /** Our own words and figures, never an agent's or a seller's. */
  message: string
  /** Asks the Budgetbrake server, which alone knows. Undefined while it is pending, else the rest of the call. */
  awaitDecision: (waitSeconds: number, signal: AbortSignal) => Promise<Sequel | undefined>
}

type Sequel = () => Promise<object>

interface Round<Result> {
  server: McpServer
  context: ServerContext
  state: SealedState
  call: ToolCall
  run: () => Promise<Result>
  questionOf: (result: Result) => Question | undefined
}

/** Clients give up after 60 s, and a payment may have to follow the wait. */
const PATIENCE_SECONDS = 45
const MIN_PATIENCE_SECONDS = 5

const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities'
const OUTCOMES = { accept: 'opened', decline: 'declined', cancel: 'cancelled' } as const

/** Runs a tool and, if its result waits for a person, offers them the page. Their answer only says how long to wait. */
export async function runAndOfferPage<Result extends object>(
  round: Round<Result>,
): Promise<{ result: object } | InputRequiredResult> {
  const { server, context, state, call } = round
  const { envelope, inputResponses, signal } = context.mcpReq
  const startedAt = performance.now()
  const sealed = context.mcpReq.requestState<string>()
  // The new protocol repeats the whole call after a prompt, and the tool must not run twice.
  const result = sealed === undefined ? await round.run() : await state.open<Result>(call, sealed, context)
  const question = round.questionOf(result)
  if (!question) return { result }

  const seconds = Math.max(PATIENCE_SECONDS - (performance.now() - startedAt) / SECOND_MS, MIN_PATIENCE_SECONDS)
  const goOn = async (approvalPrompt: PromptOutcome, sequel?: Sequel): Promise<{ result: object }> => {
    throwIfCancelled(signal)
    return { result: { ...(sequel ? await sequel() : result), approvalPrompt } }
  }

  if (sealed !== undefined) {
    const response = inputResponse(inputResponses, 'page')
    const outcome = response.kind === 'elicit' ? OUTCOMES[response.action] : 'failed'
    return goOn(outcome, await findSequel(question, outcome === 'opened' ? seconds : 0, signal))
  }
  const declared = (envelope as Record<string, ClientCapabilities | undefined> | undefined)?.[CAPABILITIES]
  if (!(declared ?? server.server.getClientCapabilities())?.elicitation?.url) return goOn('unsupported')
  if (!declared) return goOn(...(await promptMidCall(server, context, question, seconds)))
  const page = inputRequired.elicitUrl({ message: question.message, url: question.url })
  return inputRequired({ inputRequests: { page }, requestState: await state.seal(call, result) })
}

/** A wait that fails leaves the question pending: the agent must still get its id and its key. */
function findSequel(question: Question, seconds: number, signal: AbortSignal): Promise<Sequel | undefined> {
  return question.awaitDecision(seconds, signal).catch(() => undefined)
}

/** The old protocol. The prompt is withdrawn when the time is up, or when the person decides somewhere else. */
async function promptMidCall(
  { server }: McpServer,
  { mcpReq }: ServerContext,
  question: Question,
  seconds: number,
): Promise<[PromptOutcome, Sequel | undefined]> {
  const elicitationId = randomUUID()
  const [withdrawal, impatience] = [new AbortController(), new AbortController()]
  const deciding = findSequel(question, seconds, AbortSignal.any([mcpReq.signal, impatience.signal]))
  void deciding.then((sequel) => sequel && withdrawal.abort())

  const prompt = { mode: 'url' as const, message: question.message, url: question.url, elicitationId }
  const outcome = await withinTime(seconds, AbortSignal.any([mcpReq.signal, withdrawal.signal]), (signal) =>
    mcpReq.elicitInput(prompt, { signal }),
  ).then(
    ({ action }): PromptOutcome => OUTCOMES[action],
    (): PromptOutcome => (withdrawal.signal.aborted ? 'cancelled' : 'failed'),
  )
  if (outcome !== 'opened') impatience.abort()
  const sequel = await deciding
  // It fails only when the client has gone, which cancels the call anyway.
  if (sequel && outcome === 'opened')
    await server
      .createElicitationCompletionNotifier(elicitationId)()
      .catch(() => undefined)
  return [outcome, sequel]
}
