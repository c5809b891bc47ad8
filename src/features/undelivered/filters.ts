import { z } from 'zod'
import { Prisma } from '@/generated/prisma/client'
import { MoneyKind } from '@/generated/prisma/enums'
import { inDoubtSql } from '@/ledger/payment'
import { periodFields } from '../procedures/page'

export const filterFields = { ...periodFields, money: z.enum(MoneyKind).optional() }

const BEFORE_ALL = new Date(0)
const AFTER_ALL = new Date('9999-01-01')

/** A period with both its ends, so that the index can be read as a range. */
export function boundsOf({ from = BEFORE_ALL, to = AFTER_ALL }: { from?: Date; to?: Date }): { from: Date; to: Date } {
  return { from, to }
}

/**
 * A seller was paid, and answered with an error or not at all. A payment whose client still waits for the answer is not
 * in doubt yet. The first line is word for word as `payments_bought_nothing_idx` has it. Nest it in `Prisma.sql`,
 * since `$queryRaw` as a tag does not recognize a fragment from the dashboard's own copy of Prisma.
 */
export function boughtNothing(now: Date): Prisma.Sql {
  return Prisma.sql`status = 'settled' AND delivery <> 'delivered' AND host IS NOT NULL AND fee_of_id IS NULL
    AND ${Prisma.raw(inDoubtSql(`'${now.toISOString()}'::timestamptz`))}`
}
