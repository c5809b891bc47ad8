import type { HoldCode } from '@/core/reasons'
import type { Spend } from '@/policy/spend'
import type { Caller } from '../command'
import type { DecisionDetail } from '../decision-detail'

export interface WebhookSettings {
  /** Both are stored encrypted. */
  encryptedUrl: string
  encryptedSecret: string
  mode: 'enforce' | 'observe'
  timeoutMs: number
}

/** A payment that policy does not deny, to put to the organization's own service. */
export interface Question {
  webhook: WebhookSettings
  caller: Caller
  agentName: string
  idempotencyKey: string
  spend: Spend
  /** What holds it already, even if an approval or a mandate would let it through. */
  holds: HoldCode[]
  detail: DecisionDetail
}
