import { MAX_MICROS } from '@/core/money'
import type { Policy } from '../policy'
import type { RuleDraft } from './rule'

/** What a new agent starts with. They are ordinary rules, and do not follow later changes to its policy. */
export function defaultRules({ dailyCapMicros }: Policy): RuleDraft[] {
  const maxMicros = dailyCapMicros * 5n < MAX_MICROS ? dailyCapMicros * 5n : MAX_MICROS
  return [
    {
      name: 'weekly-cap',
      when: {},
      then: { action: 'limit', maxMicros, window: 'week', per: 'total' },
      mode: 'enforce',
    },
  ]
}
