import { z } from 'zod'
import { failure } from '@/client/failure'
import { MAX_MANDATE_FILTER_VALUES, MAX_MANDATE_MINUTES, MAX_PURPOSE_CHARACTERS } from '@/core/limits'
import { requestMandateSchema } from '@/features/agent-api/inputs'
import { MANDATE_STEPS } from '../next/failures'
import { defineTool } from './define-tool'
import { type MandateAnswer, readMandate, withNextStep } from './get-mandate-status'
import { reworded } from './listed-schema'

function describeDuration(minutes: number): string {
  const [count, unit] =
    minutes % 1440 === 0 ? [minutes / 1440, 'day'] : minutes % 60 === 0 ? [minutes / 60, 'hour'] : [minutes, 'minute']
  return `${count} ${unit}${count === 1 ? '' : 's'}`
}

function conclude(mandate: MandateAnswer): Promise<MandateAnswer> {
  const { mandateId, status } = mandate
  if (status === 'rejected') throw failure('mandate_rejected', 'A person rejected this mandate.', { mandateId })
  if (status === 'expired') throw failure('mandate_expired', 'This mandate has lapsed.', { mandateId })
  return Promise.resolve(mandate)
}

export const requestMandate = defineTool({
  name: 'request_mandate',
  description:
    'Asks a person to approve a whole task once, in place of each of its payments. Use it before a task whose ' +
    'payments would be held for their amount or by a rule, and ask for no more than the task needs. While it is ' +
    'active, payments use it by themselves. It raises no cap, and a new payee still needs its own approval. ' +
    `Each filter takes 1 to ${MAX_MANDATE_FILTER_VALUES} values, and left out allows any.`,
  input: z.strictObject(
    reworded(requestMandateSchema.shape, {
      purpose: `The task, for the person who decides. Up to ${MAX_PURPOSE_CHARACTERS} characters`,
      methods: 'fetch_paid pays by x402.exact or mpp.tempo, and stripe_refund by stripe.refund',
      maxUsd: 'For all its payments together, such as "5.00"',
      durationMinutes: `From the approval. Up to ${MAX_MANDATE_MINUTES} (30 days)`,
      maxPayments: 'Any number by default',
      hosts: 'Filter: like api.example.com or *.example.com',
      recipients: "Filter: payees' addresses, or the Stripe customers to refund",
      merchantCategories: 'Filter: of card payments only',
      merchantCountries: 'Filter: of card payments only, like US',
      context: 'More for the person, as short texts by name',
      money: 'Only if you may spend both. real by default',
    }),
  ),
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false },
  ownStep: ({ code }) => MANDATE_STEPS[code],
  run: async (client, _input, signal, given) =>
    withNextStep(await client.api((api, options) => api.requestMandate.mutate(given, options), { signal })),
  questionOf: ({ mandateId, mandateUrl, maxUsd, money, durationMinutes }, client) => ({
    url: mandateUrl,
    message:
      `Your agent asks to spend up to $${maxUsd}${money === 'test' ? ' of test money' : ''} over ` +
      `${describeDuration(durationMinutes)}. Open Budgetbrake to approve or reject it.`,
    async awaitDecision(waitSeconds, waiting) {
      const mandate = await readMandate(client, { mandateId, waitSeconds }, waiting)
      return mandate.status === 'pending' ? undefined : () => conclude(mandate)
    },
  }),
})
