import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { exactHostSchema, networkSchema, payableAddressSchema } from '@/core/schemas'
import { learnPayee } from '@/ledger/approvals/learn-payee'
import type { Payee } from '@/ledger/books/needs'
import type { LedgerTx } from '@/ledger/transaction'
import { adminProcedure } from '../procedures/builders'

export const payeeSchema = z.strictObject({
  host: exactHostSchema,
  network: networkSchema,
  address: payableAddressSchema,
})

/** Also releases the payments that wait only because this payee is new. */
export async function addKnownPayee(tx: LedgerTx, actor: Actor, { host, network, address }: Payee): Promise<Payee> {
  const payee = { host, network, address: address.toLowerCase() }
  await learnPayee(tx.books, payee, 'admin', actor)
  return payee
}

export const addKnown = adminProcedure
  .input(payeeSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => addKnownPayee(tx, ctx.actor, input)))
