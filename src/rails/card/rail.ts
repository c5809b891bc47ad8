import type { Rail } from '@/ledger/rail'
import { STRIPE_SETTINGS_SQL } from '../stripe/connection'

// A Stripe Issuing card: Stripe asks us in real time, and tells us later what was captured.

declare module '@/ledger/payment' {
  interface PaymentTerms {
    capturedMicros?: string
  }
}

declare module '@/ledger/rail' {
  interface RailSettings {
    cardIds: string[]
  }
}

export const cardRail: Rail = {
  settingsSql: { ...STRIPE_SETTINGS_SQL, cardIds: 'ARRAY(SELECT stripe_id FROM cards WHERE agent_id = a.id)' },
}
