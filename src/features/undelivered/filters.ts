import { z } from 'zod'
import { MoneyKind } from '@/generated/prisma/enums'
import { periodFields } from '../procedures/page'

export const filterFields = { ...periodFields, money: z.enum(MoneyKind).optional() }

const BEFORE_ALL = new Date(0)
const AFTER_ALL = new Date('9999-01-01')

/** A period with both its ends, so that the index can be read as a range. */
export function boundsOf({ from = BEFORE_ALL, to = AFTER_ALL }: { from?: Date; to?: Date }): { from: Date; to: Date } {
  return { from, to }
}
