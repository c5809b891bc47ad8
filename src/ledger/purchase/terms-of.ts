import type { Payment } from '@/generated/prisma/client'
import type { Spend } from '@/policy/spend'
import type { Purchase } from './purchase'

type Terms = Pick<
  Payment,
  | 'organizationId'
  | 'agentId'
  | 'fingerprint'
  | 'method'
  | 'money'
  | 'amountMicros'
  | 'host'
  | 'resource'
  | 'network'
  | 'payTo'
>

/** What a payment and an approval both store of the purchase. */
export function termsOf({ caller, fingerprint, detail }: Purchase, spend: Spend): Terms {
  const {
    method,
    money,
    host,
    network,
    payees: [payTo],
  } = spend
  if (!host || !network || !payTo) throw new Error('A payment needs a host, a network and a payee')
  const { organizationId, agentId } = caller
  return {
    organizationId,
    agentId,
    fingerprint,
    method,
    money,
    amountMicros: spend.reserveMicros,
    host,
    resource: detail.resource,
    network,
    payTo,
  }
}
