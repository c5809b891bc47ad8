import type { Authorization } from '@/sandbox/stripe/objects'
import { cardOf } from '../world/organization'
import type { Purchase } from '../world/scene'
import { asMerchant } from '../world/stripe'
import type { World } from '../world/world'

const MOST_SWIPES = 3
const ENDINGS = [
  'captured',
  'captured',
  'captured',
  'captured in part',
  'captured in two',
  'reversed',
  'expired',
] as const

const holds = new WeakMap<Purchase, Authorization>()

async function swipe({ scene, stripe }: World, purchase: Purchase): Promise<void> {
  const asked = { card: cardOf(purchase.agent), amount: purchase.cents, merchant_data: { network_id: purchase.id } }
  const authorization = await asMerchant<Authorization>(stripe, 'authorizations', asked)
  const { approved, id, request_history } = authorization
  scene.journal.active(`${purchase.id}: card ${id} ${request_history[0]?.reason}`)
  if (approved) holds.set(purchase, authorization)
  else if (++purchase.tries === MOST_SWIPES) purchase.outcome = 'declined'
}

/** The next step of a card payment: a swipe, perhaps increments, and its end. */
export async function stepCard(world: World, purchase: Purchase): Promise<void> {
  const { scene, stripe } = world
  const held = holds.get(purchase)
  if (!held) return swipe(world, purchase)
  const random = scene.random(`merchant ${purchase.id}`)
  const act = (action: string, params?: object): Promise<unknown> => asMerchant(stripe, action, params, held.id)
  if (scene.isFaulty && random.chance(25))
    return void (await act('increment', { increment_amount: random.int(10, 80) }))

  const ending = random.pick(ENDINGS)
  const capture_amount = Math.floor(held.amount / 2)
  if (ending === 'captured in two') await act('capture', { capture_amount, close_authorization: 'false' })
  if (ending === 'captured in part') await act('capture', { capture_amount })
  else await act(ending === 'reversed' ? 'reverse' : ending === 'expired' ? 'expire' : 'capture')
  scene.journal.active(`${purchase.id}: card ${held.id} ${ending}`)
  purchase.outcome = ending
}
