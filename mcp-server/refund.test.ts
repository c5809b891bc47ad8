import { expect, test } from 'vitest'
import { addRefunder } from '@/rails/testing/refunder'
import { answerApproval, useTestServer } from '@/testing/books'
import { useStripe } from '@/testing/stripe'
import { CLIENT_KINDS, connectMcp } from './testing/launch'

const server = useTestServer()
const standIn = useStripe(server)

test.each(CLIENT_KINDS)(
  'an agent with no wallet refunds, and is approved in the chat, with the %s client',
  async (kind) => {
    const { agent, charge, refunded } = await addRefunder(server, standIn, { policy: { stepUpUsd: '25' } })
    const prompts = []
    async function onPrompt({ url, message }) {
      prompts.push(message)
      await answerApproval(agent, url.split('/').at(-1), 'approve')
      return 'accept'
    }
    const { call } = await connectMcp(
      kind,
      { BUDGETBRAKE_URL: server.url, BUDGETBRAKE_AGENT_KEY: agent.key },
      { onPrompt },
    )
    const refund = (more: object) => call('stripe_refund', { charge: charge.id, amountUsd: 10, reason: null, ...more })

    const { intentId, idempotencyKey, ...first } = await refund({})
    expect(first).toMatchObject({ status: 'paid', amountUsd: '10.00', refundStatus: 'succeeded', replayed: false })
    expect(await refund({ idempotencyKey })).toMatchObject({ intentId, replayed: true })
    expect(await refund({})).toMatchObject({ status: 'paid', replayed: false })
    expect(await refund({ amountUsd: null })).toMatchObject({ status: 'paid', amountUsd: '80.00' })
    expect(prompts).toEqual(["Your agent's refund of $80.00 needs approval. Open Budgetbrake to approve or deny it."])
    expect(await refund({})).toMatchObject({
      error: 'policy_denied',
      reasons: expect.arrayContaining(['invalid_amount']),
    })
    expect(await refund({ amountUsd: '0.001' })).toMatchObject({ error: 'invalid_request' })
    expect(await refund({ charge: 'ch_none' })).toMatchObject({ error: 'charge_not_found', next: expect.any(String) })
    expect(refunded()).toEqual([1000, 1000, 8000])
  },
)
