import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import type { Settings } from '@/platform/settings'
import { listAccounts } from '@/rails/x402/cdp/accounts'
import { type CdpCredentials, requireCredentials } from '@/rails/x402/cdp/connection'
import { CDP_ERROR_CODES, cdpFault, type CdpErrorCode, isCdpFault } from '@/rails/x402/cdp/errors'
import { signTypedData } from '@/rails/x402/cdp/sign-typed-data'
import { adminProcedure, auditorProcedure, noInputSchema, ownerProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'
import { cdpConnectionSchema, connectCdp, credentialsSchema, toConnectionView } from './connect-cdp'

const checkSchema = z.object({
  apiKey: z.enum(['ok', ...CDP_ERROR_CODES]),
  walletSecret: z.enum(['ok', 'untested', ...CDP_ERROR_CODES]),
})
type CdpCheck = z.infer<typeof checkSchema>

const accountsSchema = z.object({
  accounts: z.array(z.object({ address: z.string(), name: z.string().nullable() })),
  hasMore: z.boolean(),
})

/** This message names no contract and no chain, so its signature authorizes nothing. */
const TEST_MESSAGE = {
  domain: { name: 'Budgetbrake' },
  types: { ConnectionCheck: [{ name: 'purpose', type: 'string' }] },
  primaryType: 'ConnectionCheck',
  message: { purpose: 'Check the wallet secret' },
}

async function outcomeOf(call: Promise<unknown>): Promise<'ok' | CdpErrorCode> {
  try {
    await call
    return 'ok'
  } catch (error) {
    if (!isCdpFault(error)) throw error
    return error.code
  }
}

/** CDP checks the wallet secret only when it signs, so testing that secret needs an account's address. */
async function checkCredentials(
  settings: Settings,
  credentials: CdpCredentials,
  address?: string | null,
): Promise<CdpCheck> {
  const apiKey = await outcomeOf(listAccounts(settings, credentials))
  if (apiKey !== 'ok' || !address) return { apiKey, walletSecret: 'untested' }
  const request = { address, typedData: TEST_MESSAGE, idempotencyKey: randomUUID() }
  return { apiKey, walletSecret: await outcomeOf(signTypedData(settings, credentials, request)) }
}

const SIGNS_AT_CDP = { walletMode: 'cdp', archivedAt: null } as const

const get = auditorProcedure
  .input(noInputSchema)
  .output(z.object({ connection: cdpConnectionSchema.nullable(), agents: z.int() }))
  .query(async ({ ctx: { db, organizationId, services } }) => {
    const stored = await db.cdpConnection.findUnique({ where: { organizationId } })
    return {
      connection: stored && toConnectionView(services.settings, stored),
      agents: await db.agent.count({ where: { organizationId, ...SIGNS_AT_CDP } }),
    }
  })

const connect = ownerProcedure
  .input(credentialsSchema)
  .output(cdpConnectionSchema)
  .mutation(async ({ ctx, input }) => {
    const { settings } = ctx.services
    await listAccounts(settings, input)
    return ctx.ledger.change((tx) => connectCdp(tx, settings, ctx.actor, input))
  })

// Allowed even while agents depend on CDP: an owner may have to stop all signing at once.
const disconnect = ownerProcedure
  .input(noInputSchema)
  .output(z.object({ disconnected: z.literal(true) }))
  .mutation(({ ctx }) =>
    ctx.ledger.change(async (tx) => {
      const where = { organizationId: tx.organizationId }
      const stored = await tx.db.cdpConnection.findUnique({ where })
      if (!stored) throw cdpFault('cdp_not_connected')
      await tx.db.cdpConnection.delete({ where })
      const { keyHint } = toConnectionView(ctx.services.settings, stored)
      tx.audit({ type: 'cdp.disconnected', actor: ctx.actor, data: { keyHint } })
      return { disconnected: true }
    }),
  )

const check = ownerProcedure
  .input(noInputSchema)
  .output(checkSchema)
  .query(async ({ ctx: { db, organizationId, services } }) => {
    const credentials = await requireCredentials(services, organizationId)
    const agent = await db.agent.findFirst({
      where: { organizationId, ...SIGNS_AT_CDP },
      orderBy: { createdAt: 'desc' },
    })
    return checkCredentials(services.settings, credentials, agent?.walletAddress)
  })

const accounts = adminProcedure
  .input(noInputSchema)
  .output(accountsSchema)
  .query(async ({ ctx: { organizationId, services } }) =>
    listAccounts(services.settings, await requireCredentials(services, organizationId)),
  )

export const cdpRouter = router({ get, connect, disconnect, check, accounts })
