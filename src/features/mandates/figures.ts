import { formatUsd, leftUnder, type MoneyKind } from '@/core/money'
import type { Mandate } from '@/generated/prisma/client'

/** What a mandate allows and how much of that is used, which its agent and people see alike. */
export interface MandateFigures {
  money: MoneyKind
  maxUsd: string
  spentUsd: string
  remainingUsd: string
  maxPayments: number | null
  usedPayments: number
  durationMinutes: number
}

export function figuresOf(mandate: Mandate): MandateFigures {
  return {
    money: mandate.money,
    maxUsd: formatUsd(mandate.maxMicros),
    spentUsd: formatUsd(mandate.spentMicros),
    remainingUsd: formatUsd(leftUnder(mandate.maxMicros, mandate.spentMicros)),
    maxPayments: mandate.maxPayments,
    usedPayments: mandate.usedPayments,
    durationMinutes: mandate.durationMinutes,
  }
}
