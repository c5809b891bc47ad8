import { z } from 'zod'
import { payeeIdSchema } from '@/chains/addresses'
import { contextSchema } from '@/core/agent-request'
import { fault, isFault } from '@/core/errors'
import { MAX_MANDATE_FILTER_VALUES, MAX_MANDATE_MINUTES, MAX_PURPOSE_CHARACTERS } from '@/core/limits'
import { METHODS } from '@/core/methods'
import { hostEntrySchema, idSchema, textSchema, usdSchema, wholeNumberSchema } from '@/core/schemas'
import type { Mandate, MandateStatus } from '@/generated/prisma/client'
import { type MandateRequest, mandateStatusAt, requestMandate as requestInLedger } from '@/ledger/mandates'
import type { Settings } from '@/platform/settings'
import { merchantCategorySchema, merchantCountrySchema } from '@/policy/rules/schema'
import { figuresOf, type MandateFigures } from '../mandates/view'
import { isoOrNull } from '../procedures/view'
import { waitSecondsSchema, whilePending } from './long-poll'
import { agentProcedure, ledgerProcedure } from './procedures'

/** A mandate as its agent sees it: never who decided, nor their note. */
export interface MandateProgress extends MandateFigures {
  mandateId: string
  status: MandateStatus
  decidedAt: string | null
  /** While it is pending, when the request lapses. */
  expiresAt: string
  mandateUrl: string
}

function toProgress(mandate: Mandate, now: Date, { publicUrl }: Settings): MandateProgress {
  return {
    mandateId: mandate.id,
    status: mandateStatusAt(mandate, now),
    ...figuresOf(mandate),
    decidedAt: isoOrNull(mandate.decidedAt),
    expiresAt: mandate.expiresAt.toISOString(),
    mandateUrl: `${publicUrl}/app/mandates/${mandate.id}`,
  }
}

function distinctListOf<Value>(value: z.ZodType<Value, string>): z.ZodType<Value[], string[]> {
  return z
    .array(value)
    .min(1)
    .max(MAX_MANDATE_FILTER_VALUES)
    .transform((values) => [...new Set(values)])
}

const requestSchema = z
  .strictObject({
    purpose: textSchema(MAX_PURPOSE_CHARACTERS).trim().min(1).describe('People see it as written, as inert text'),
    methods: distinctListOf(z.enum(METHODS)).describe("Methods that the agent's policy already has"),
    maxUsd: usdSchema
      .refine((micros) => micros > 0n, 'must be above zero')
      .describe('For all its payments together. At most the daily cap times the duration in days, rounded up'),
    durationMinutes: wholeNumberSchema.pipe(z.int().min(1).max(MAX_MANDATE_MINUTES)).describe('From the approval'),
    maxPayments: wholeNumberSchema.pipe(z.int32().min(1)).optional().describe('The most payments that it covers'),
    money: z.enum(['real', 'test']).optional().describe('By default `real`, unless the agent has only test networks'),
    context: contextSchema.default({}).describe('Up to 20 strings of 500 characters, shown to people as unverified'),
    hosts: distinctListOf(hostEntrySchema).default([]).describe('Covers only these. A host can be a wildcard'),
    merchantCategories: distinctListOf(merchantCategorySchema)
      .default([])
      .describe('Covers only merchants of these categories'),
    merchantCountries: distinctListOf(merchantCountrySchema)
      .default([])
      .describe('Covers only merchants in these two-letter countries'),
    recipients: distinctListOf(payeeIdSchema).default([]).describe('Covers only these payees'),
  })
  .transform(({ maxUsd, maxPayments = null, ...others }): MandateRequest => ({
    ...others,
    maxMicros: maxUsd,
    maxPayments,
  }))

export const requestMandate = ledgerProcedure
  .input(requestSchema)
  .mutation(async ({ ctx: { services, caller }, input }) => {
    const result = await services.ledger.submit(requestInLedger(caller, input))
    if (isFault(result)) throw result
    return toProgress(result, result.createdAt, services.settings)
  })

export const getMandateStatus = agentProcedure
  .input(z.object({ mandateId: idSchema, waitSeconds: waitSecondsSchema }))
  .query(
    ({
      ctx: {
        services,
        caller: { agentId },
      },
      input: { mandateId: id, waitSeconds },
      signal,
    }) =>
      whilePending(services, { agentId, waitSeconds, signal }, async () => {
        const [mandate, now] = await Promise.all([
          services.db.mandate.findFirst({ where: { id, agentId } }),
          services.ledger.now(),
        ])
        if (!mandate) throw fault('not_found', 'mandate_not_found', 'This agent has no such mandate.')
        return toProgress(mandate, now, services.settings)
      }),
  )
