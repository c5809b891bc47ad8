import { mainMoneyOf } from '@/policy/policy'
import type { Spend } from '@/policy/spend'
import type { Caller, Command } from '../command'
import type { DecisionDetail } from '../decision-detail'
import { denialCounter, recordDenial } from './record-decision'

/** Records that an agent was kept from contacting a host, before any price was known. */
export function denyHost(caller: Caller, spend: Omit<Spend, 'money'>, detail: DecisionDetail): Command<void> {
  return {
    caller,
    needs: (books) => [{ kind: 'counter', ...denialCounter(caller.agentId, books.now) }],
    run(books) {
      const { policy, teamId, memberId } = books.settings.of(caller.agentId)
      const code = 'host_not_allowed'
      return recordDenial(books, {
        caller,
        spend: { ...spend, money: mainMoneyOf(policy), teamId, memberId },
        reasons: [code],
        detail: { ...detail, denials: [{ code }] },
      })
    },
  }
}
