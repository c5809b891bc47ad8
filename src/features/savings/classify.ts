import type { PreventedKind } from '@/generated/prisma/client'
import { CATEGORIES, type Category, CODES_OF, FIGURE_OF, type LeftOutReason, NEVER_COUNTED } from './method'

/** The kinds of block whose resource and price the seller picks, and which so form runs by agent and host alone. */
export type SellerRun = 'injection' | 'above_maximum' | 'unverified_host'

/** All that follows from a block's kind and codes alone. */
export interface Classification {
  category: Category | null
  isContained: boolean
  leftOut: Extract<LeftOutReason, 'never_counted' | 'insufficient_funds' | 'no_category'> | null
  sellerRun: SellerRun | null
  /** Its price is only the seller's word, unless the wallet was known to cover it. */
  needsBalance: boolean
}

export function classify(kind: PreventedKind, codes: string[]): Classification {
  const category = categoryOf(kind, codes)
  return {
    category,
    isContained: category !== null && FIGURE_OF[category] === 'contained',
    leftOut: whyLeftOut(kind, codes, category),
    sellerRun: sellerRunOf(codes, category),
    needsBalance: codes.includes('amount_exceeds_per_transaction') || codes.includes('resource_host_mismatch'),
  }
}

function categoryOf(kind: PreventedKind, codes: string[]): Category | null {
  if (kind === 'replay') return 'double_charge'
  const telling = kind === 'hold' ? codes.slice(0, 1) : codes
  return CATEGORIES.find((id) => id !== 'double_charge' && telling.some((code) => CODES_OF[id].includes(code))) ?? null
}

function whyLeftOut(kind: PreventedKind, codes: string[], category: Category | null): Classification['leftOut'] {
  if (codes.some((code) => NEVER_COUNTED.includes(code))) return 'never_counted'
  if (codes.includes('insufficient_funds')) return 'insufficient_funds'
  if (category === null) return 'no_category'
  // It stopped the repeat of a payment that had been allowed, and whose money may have left.
  return kind === 'outright' ? 'never_counted' : null
}

function sellerRunOf(codes: string[], category: Category | null): SellerRun | null {
  if (category === 'false_address' || codes.includes('instruction_like_description')) return 'injection'
  if (codes.includes('amount_exceeds_per_transaction')) return 'above_maximum'
  return category === 'unverified_hosts' ? 'unverified_host' : null
}
