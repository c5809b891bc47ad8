import type { MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import { CATEGORIES, FIGURES, LEFT_OUT_REASONS } from '@/features/savings/method'
import type { PreventedView } from '@/features/savings/view'

export interface Period {
  month: Month
  money: MoneyKind
}

export const SELECTIONS = [...FIGURES, ...CATEGORIES, 'left_out', ...LEFT_OUT_REASONS] as const
/** Which of a month's blocks a list shows. */
export type Selection = (typeof SELECTIONS)[number]

export function reportHref({ month, money }: Period): string {
  return `/app/report?month=${month}&money=${money}`
}

export function blocksHref({ month, money }: Period, selection: Selection): string {
  return `/app/report/blocks?month=${month}&money=${money}&show=${selection}`
}

const PAGES = { denial: '/app/payments/denials', rejected_hold: '/app/approvals', double_charge: '/app/payments' }

export function blockHref({ kind, id }: PreventedView): string {
  return `${PAGES[kind]}/${id}`
}
