import type { Run } from './run'

// Stripe's amounts are in cents.

export interface Authorization {
  id: string
  card: { id: string }
  status: string
  approved: boolean
  amount: number
  request_history: { approved: boolean; amount: number; reason: string }[]
}

/** A capture's amount is negative. */
export interface CardTransaction {
  id: string
  type: 'capture' | 'refund'
  card: string
  authorization: string | null
  amount: number
}

export interface Refund {
  id: string
  charge: string
  amount: number
  status: string
  metadata: { budgetbrake_payment?: string }
}

export interface StripeEvent {
  id: string
  type: string
  data: { object: unknown }
}

/** Each list runs from the oldest. */
export interface StripeRecord {
  authorizations: Authorization[]
  transactions: CardTransaction[]
  refunds: Refund[]
  events: StripeEvent[]
}

export const microsOf = (cents: number): bigint => BigInt(cents) * 10_000n

export async function readStripe({ stripe }: Run): Promise<StripeRecord> {
  async function list<Item extends { id: string }>(path: string): Promise<Item[]> {
    const items: Item[] = []
    while (stripe) {
      const url = new URL(`/v1/${path}?limit=100`, stripe.url)
      if (items.length > 0) url.searchParams.set('starting_after', items.at(-1)!.id)
      const response = await fetch(url, { headers: { authorization: `Bearer ${stripe.secretKey}` } })
      if (!response.ok) throw new Error(`Stripe answered the auditor's read of ${path} with ${response.status}`)
      const page = (await response.json()) as { data: Item[]; has_more: boolean }
      items.push(...page.data)
      if (!page.has_more) break
    }
    return items.reverse()
  }
  return {
    authorizations: await list('issuing/authorizations'),
    transactions: await list('issuing/transactions'),
    refunds: await list('refunds'),
    events: await list('events'),
  }
}
