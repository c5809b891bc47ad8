import type { ReasonCode } from '@/core/reasons'
import type { OfferError } from '@/rails/x402/messages/challenge'

/** Every code that a decision gives, for the payment or for one of its offers. */
export type ExplainedCode = ReasonCode | OfferError | 'offer_not_chosen' | 'wallet_cannot_sign'

export type Remedy =
  'policy' | 'agent' | 'wallet' | 'payees' | 'people' | 'inbox' | 'webhook' | 'cards' | 'catalog' | 'cdp' | 'plan'

/** Where a person can change what caused it. Only the seller or the agent can change the others. */
export const REMEDIES: Partial<Record<ExplainedCode, Remedy>> = {
  frozen: 'agent',
  method_not_allowed: 'policy',
  host_not_allowed: 'policy',
  network_not_allowed: 'policy',
  challenge_host_not_allowed: 'policy',
  challenge_path_not_allowed: 'policy',
  challenge_amount_exceeded: 'policy',
  amount_exceeds_per_transaction: 'policy',
  daily_cap_exceeded: 'policy',
  velocity_tx_exceeded: 'policy',
  velocity_usd_exceeded: 'policy',
  threshold: 'policy',
  member_cap_exceeded: 'people',
  plan_limit_reached: 'plan',
  insufficient_funds: 'wallet',
  wallet_cannot_sign: 'wallet',
  wallet_mismatch: 'wallet',
  pay_to_denied: 'payees',
  new_pay_to: 'payees',
  pay_to_not_verified: 'catalog',
  seller_not_verified: 'catalog',
  seller_suspended: 'catalog',
  catalog_new_host: 'catalog',
  sign_failed: 'cdp',
  approval_queue_full: 'inbox',
  card_not_linked: 'cards',
  approval_required: 'inbox',
  decision_webhook: 'webhook',
  decision_webhook_denied: 'webhook',
  decision_webhook_unavailable: 'webhook',
}

export function remedyHref(remedy: Remedy, agentId: string): string {
  const agent = `/app/agents/${agentId}`
  return {
    agent,
    policy: `${agent}/policy`,
    wallet: `${agent}/wallet`,
    cards: `${agent}/cards`,
    payees: '/app/settings/payees',
    people: '/app/settings/people',
    catalog: '/app/catalog',
    cdp: '/app/settings/cdp',
    plan: '/app/settings',
    inbox: '/app/approvals',
    webhook: '/app/settings/webhook',
  }[remedy]
}
