import { createStripeWebhookHandler } from '@/api/stripe-webhook'
import type { Actor } from '@/core/audit'
import { addMs, DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, startOf } from '@/core/time'
import { finishAftermath } from '@/rails/card/aftermath'
import { webhookUrlOf } from '@/rails/stripe/events'
import { offScript } from '../demo/actor'
import type { Credentials } from '../info'
import { listen } from '../listen'
import { INCIDENTS } from './incidents'
import type { Past } from './past'
import { SAMPLE_AGENTS } from './sample-config'
import { oneOf, type Scene, seededNumbers, type Spender } from './scene'
import { MERCHANTS, swipe } from './stripe'
import { buy, type Order } from './x402'

const SEED = 402

const ROUTINE: Order[] = [
  { agent: 'sample-news', url: 'https://news.example.com/headlines', cents: 15 },
  { agent: 'sample-news', url: 'https://news.example.com/archive', cents: 80 },
  { agent: 'sample-news', url: 'https://translate.example.com/text', cents: 45 },
  { agent: 'sample-pricing', url: 'https://market.example.com/quotes', cents: 175 },
  { agent: 'sample-pricing', url: 'https://market.example.com/forecast', cents: 340 },
  { agent: 'sample-pricing', url: 'https://news.example.com/headlines', cents: 15 },
  { agent: 'sample-leads', url: 'https://leads.example.com/company', cents: 120 },
  { agent: 'sample-leads', url: 'https://maps.example.com/geocode', cents: 25 },
]

export interface Founding extends Pick<Credentials, 'agents'> {
  organizationId: string
  actor: Actor
}

async function findSpenders({ services }: Past, { organizationId, agents }: Founding): Promise<Scene['spenders']> {
  const spenders: Record<string, Spender> = {}
  for (const name of SAMPLE_AGENTS) {
    const agent = agents[name]
    if (!agent?.walletKey) throw offScript(`there is no agent "${name}" with a wallet key.`)
    const { id: keyId } = await services.db.agentKey.findFirstOrThrow({ where: { agentId: agent.id } })
    const caller = { type: 'agent' as const, organizationId, agentId: agent.id, keyId, sourceAddress: '127.0.0.1' }
    spenders[name] = { caller, walletAddress: agent.walletAddress, walletKey: agent.walletKey }
  }
  return spenders as Scene['spenders']
}

/** A day's work is one short burst, since each costs two passes of the indexer. */
async function playDay(scene: Scene, day: Date): Promise<void> {
  const { past, between } = scene
  past.moveTo(addMs(day, between(9, 17) * HOUR_MS + between(0, 59) * MINUTE_MS))
  for (let left = between(1, 3); left > 0; left--) await buy(scene, oneOf(scene, ROUTINE))
  if (between(1, 3) === 1) await swipe(scene, oneOf(scene, [MERCHANTS.taxi, MERCHANTS.software]), between(400, 1800))
  for (const incident of INCIDENTS[day.getUTCDate()] ?? []) await incident(scene)
  past.wait(2 * SECOND_MS)
  await past.follow()
}

/** Plays each odd day of the month, from the past's own day until yesterday. */
export async function playHistory(
  parts: Pick<Scene, 'past' | 'chain' | 'stripe'>,
  founding: Founding,
  stopping: AbortSignal,
): Promise<void> {
  const { past, chain, stripe } = parts
  const [relayer] = await chain.client.getAddresses()
  if (!relayer) throw offScript('the chain has no account of its own.')
  let keys = 0
  const scene: Scene = {
    ...parts,
    relayer,
    owner: founding.actor,
    spenders: await findSpenders(past, founding),
    between: seededNumbers(SEED),
    nextKey: () => `sample-${++keys}`,
  }
  const webhooks = await listen(createStripeWebhookHandler(past.services))
  stripe.webhooks.url = webhookUrlOf({ publicUrl: webhooks.url }, founding.organizationId)
  try {
    await past.follow()
    const today = startOf(new Date(), DAY_MS)
    for (let day = startOf(past.now, DAY_MS); day < today; day = addMs(day, DAY_MS)) {
      stopping.throwIfAborted()
      if (day.getUTCDate() % 2 === 1) await playDay(scene, day)
    }
  } finally {
    await webhooks.stop()
    await finishAftermath(past.services)
  }
}
