import type { Outputs } from '../api/client'

export type Seller = Outputs['catalog']['get']
export type SellerRow = Outputs['catalog']['list']['items'][number]
export type Endpoint = Seller['endpoints'][number]

export interface Payee {
  network: string
  payTo: string
}

export const STATUSES = ['listed', 'candidate', 'suspended'] as const

export function pinnedPayees(pins: Seller['payTo']): Payee[] {
  return Object.entries(pins).flatMap(([network, addresses]) => addresses.map((payTo) => ({ network, payTo })))
}

export function keyOf({ network, payTo }: Payee): string {
  return `${network} ${payTo}`
}

export interface PayeeStanding extends Payee {
  standing: 'pinned' | 'changed' | 'offered'
}

/** The pinned ones, then the others that the seller asked for. */
export function payeesOf({ payTo, offeredPayees, changedPayees }: Seller): PayeeStanding[] {
  const changed = changedPayees.map(keyOf)
  return [
    ...pinnedPayees(payTo).map((payee) => ({ ...payee, standing: 'pinned' as const })),
    ...offeredPayees
      .filter(({ pinned }) => !pinned)
      .map((payee): PayeeStanding => ({ ...payee, standing: changed.includes(keyOf(payee)) ? 'changed' : 'offered' })),
  ]
}
