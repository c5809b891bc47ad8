import { toStorable } from '@/core/text'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { type Spend, storeSpend } from '@/policy/spend'
import type { Books } from '../books/books'
import { counterNeeds } from '../books/needs'
import type { CounterKey } from '../counters-for'
import type { DecisionDetail } from '../decision-detail'
import { STORED_BYTES_PER_DAY } from '../terms'

// A denial or a hold costs no budget, so it is what they store that is rationed, in a counter of bytes.

/** What a decision's rows and their index entries take beside its text. */
const ROW_BYTES = { denials: 2500, holds: 5000 }
const BRIEF_CHARACTERS = 200

type Kind = keyof typeof ROW_BYTES

export interface Stored {
  spend: Spend
  detail: DecisionDetail
}

/** Takes a decision's size out of what its agent may store today, unless that is used up. */
export async function takeStorage(books: Books, kind: Kind, { spend, detail }: Stored): Promise<boolean> {
  const windowStart = startOf(books.now, DAY_MS)
  const expiresAt = addMs(windowStart, DAY_MS)
  const counter: CounterKey = { name: `stored/${spend.agentId}`, windowStart, bucket: kind, expiresAt }
  await books.load(counterNeeds([counter]))
  if (books.counters.read(counter).micros >= STORED_BYTES_PER_DAY) return false
  const textBytes = Buffer.byteLength(JSON.stringify([storeSpend(spend), detail]))
  // An approval holds the resource a second time.
  const bytes = ROW_BYTES[kind] + textBytes + (kind === 'holds' ? detail.resource.length : 0)
  books.counters.raise([counter], BigInt(bytes))
  return true
}

/** Without the text whose length an agent or a seller chooses. */
export function inBrief({ spend, detail }: Stored): Stored {
  const cut = (text: string): string => toStorable(text, BRIEF_CHARACTERS)
  const { context: _context, sellerText: _sellerText, offers: _offers, ...kept } = detail
  return {
    spend: { ...spend, path: spend.path && cut(spend.path), resources: undefined },
    detail: { ...kept, resource: cut(detail.resource) },
  }
}
