import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { fault } from '@/core/errors'
import { MINUTE_MS } from '@/core/time'
import type { ChainClient } from '../chain-client'
import type { SandboxInfo } from '../info'
import { type McpAgent, mcpLaunch, startMcpAgent } from '../mcp-agent'
import type { Defer } from '../listen'
import { payments } from './answers'

export interface Stage {
  info: SandboxInfo
  chain: ChainClient
  say: (line: string) => void
  stopping: AbortSignal
  defer: Defer
}

/** A scripted agent. The script narrates only what its tools really answered. */
export interface Actor {
  name: string
  walletKey: Hex
  /** Calls a tool, and fails unless the answer has the shape that the script expects. */
  call: <Answer>(expected: z.ZodType<Answer>, ...call: Parameters<McpAgent['call']>) => Promise<Answer>
}

const PATIENCE_MS = 2 * MINUTE_MS
const POLL_MS = 200

export function offScript(what: string): Error {
  return fault('unavailable', 'demo_failed', `The demo did not go as scripted: ${what}`)
}

export async function startActor({ info, defer }: Stage, name: string): Promise<Actor> {
  const agent = info.agents[name]
  if (!agent?.walletKey) throw offScript(`there is no agent "${name}" with a wallet key.`)
  const mcp = await startMcpAgent(mcpLaunch(info.url, agent))
  defer(mcp.close)
  return {
    name,
    walletKey: agent.walletKey,
    async call(expected, tool, input) {
      const answer = await mcp.call(tool, input)
      const parsed = expected.safeParse(answer)
      if (!parsed.success) throw offScript(`${tool} answered ${name} with ${JSON.stringify(answer)}`)
      return parsed.data
    },
  }
}

export async function waitFor<Found>(
  { stopping }: Stage,
  what: string,
  find: () => Promise<Found | undefined>,
): Promise<Found> {
  const deadline = Date.now() + PATIENCE_MS
  while (Date.now() < deadline) {
    const found = await find()
    if (found !== undefined) return found
    await sleep(POLL_MS, undefined, { signal: stopping })
  }
  throw offScript(`${what} did not happen in time.`)
}

export async function awaitSettlement(
  stage: Stage,
  actor: Actor,
  intentId: string,
): Promise<z.infer<typeof payments>['payments'][number]> {
  const settled = await waitFor(stage, 'The settlement', async () => {
    const page = await actor.call(payments, 'list_payments')
    return page.payments.find((payment) => payment.intentId === intentId && payment.status === 'settled')
  })
  stage.say(`   The indexer found it on the chain and settled it: ${settled.transaction}`)
  return settled
}
