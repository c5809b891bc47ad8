import { z } from 'zod'
import { payableAddressSchema } from '@/chains/addresses'
import { networkSchema } from '@/chains/schemas'
import type { Actor } from '@/core/audit'
import { exactHostSchema } from '@/core/schemas'
import { learnPayee } from '@/ledger/approvals'
import type { Payee } from '@/ledger/books/needs'
import type { LedgerTx } from '@/ledger/ledger'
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
