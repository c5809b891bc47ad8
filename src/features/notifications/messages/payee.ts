import { findNetwork } from '@/chains/networks'
import type { Payment } from '@/generated/prisma/client'
import type { TempoFacts } from '../../payments/tempo-facts'
import type { Words } from './en'
import type { GivenFacts } from './message'

type Terms = Pick<Payment, 'method' | 'host' | 'resource' | 'network' | 'payTo'>

interface Merchant {
  merchantCategory?: string | null
  merchantCountry?: string | null
}

/** Where the money goes, in the words of its rail. */
export function describePayee({ method, host, resource, network, payTo }: Terms, merchant: Merchant): GivenFacts {
  if (method === 'stripe.refund') return { charge: resource, customer: payTo }
  if (method !== 'stripe.card') return { host, recipient: payTo, network: findNetwork(network ?? '')?.name, resource }
  return { merchant: resource, merchantCategory: merchant.merchantCategory, merchantCountry: merchant.merchantCountry }
}

/** Every recipient, since approving the payment approves them all. */
export function describeTempo(words: Words, { recipients, priceUsd, fee, token }: TempoFacts): GivenFacts {
  return {
    recipient: recipients.map(
      ({ payTo, amountUsd, isNew }) => `${payTo}: $${amountUsd}${isNew ? ` (${words.holds.new_pay_to})` : ''}`,
    ),
    price: recipients.length > 0 ? `$${priceUsd}` : undefined,
    fee: fee && words.fees[fee.kind](`$${fee.usd}`),
    token,
  }
}
