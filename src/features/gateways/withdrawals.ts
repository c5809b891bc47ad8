import { z } from 'zod'
import { addressSchema, payableAddressSchema } from '@/chains/addresses'
import { NETWORK_IDS, NETWORKS } from '@/chains/networks'
import { actorOf, OPERATOR } from '@/core/caller'
import { fault, notFound } from '@/core/errors'
import { formatUsd } from '@/core/money'
import { idSchema, usdSchema } from '@/core/schemas'
import type { Services } from '@/ledger/services'

export const withdrawalSchema = z
  .strictObject({
    organizationId: idSchema,
    network: z.enum(NETWORK_IDS),
    transaction: z
      .string()
      .trim()
      .toLowerCase()
      .regex(/^0x[0-9a-f]{64}$/, 'must be a hash: 0x and 64 hexadecimal digits')
      .describe('The hash of the signed transaction'),
    asset: addressSchema.describe("The token's address"),
    payTo: payableAddressSchema,
    amountUsd: usdSchema.refine((micros) => micros > 0n, 'must be above zero').describe('Without any fee'),
  })
  .refine(({ network, asset }) => NETWORKS[network].tokens.some(({ address }) => address === asset), {
    path: ['asset'],
    error: "must be one of the network's tokens",
    when: ({ issues }) => issues.length === 0,
  })

/** Has the indexer book one transfer out of a gateway wallet as expected. Safe to repeat with the same terms. */
export async function expectWithdrawal(
  { db, ledger }: Services,
  gatewayId: string,
  { amountUsd: amountMicros, asset, payTo, ...key }: z.output<typeof withdrawalSchema>,
): Promise<void> {
  const { organizationId, network, transaction } = key
  if (!(await db.gatewayWallet.count({ where: { organizationId } }))) throw notFound('gateway wallet')
  await ledger.record(organizationId, async (tx) => {
    const terms = { asset, payTo, amountMicros }
    if (await tx.db.withdrawal.count({ where: { ...key, ...terms } })) return
    if (await tx.db.withdrawal.count({ where: key }))
      throw fault('conflict', 'withdrawal_conflict', 'This transaction was already announced with other terms.')
    if (await tx.db.transfer.count({ where: key })) {
      const message = 'This transaction is already booked as out of policy. An admin can mark it as expected.'
      throw fault('conflict', 'withdrawal_conflict', message)
    }
    await tx.db.withdrawal.create({ data: { ...key, ...terms, createdAt: tx.now } })
    const { money } = NETWORKS[network]
    const data = { gatewayId, amountUsd: formatUsd(amountMicros), money, network, asset, payTo, transaction }
    tx.audit({ type: 'gateway.withdrawal_announced', actor: actorOf(OPERATOR), subjectId: transaction, data })
  })
}
