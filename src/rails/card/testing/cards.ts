import { beforeEach } from 'vitest'
import { formatUsd } from '@/core/money'
import { useTestServer } from '@/testing/books'
import { addStripeAgent, type StripeAgentOptions, useStripe } from '@/testing/stripe'

/** A server and a stand-in for Stripe, whose clocks agree. */
export function useCards(settings?: Record<string, string>) {
  const server = useTestServer(settings)
  const standIn = useStripe(server)
  beforeEach(() => {
    standIn.clock.aheadMs = Number(server.clock.at) - Date.now()
  })

  function passTime(ms: number) {
    server.clock.aheadMs += ms
    standIn.clock.aheadMs = Number(server.clock.at) + server.clock.aheadMs - Date.now()
  }

  async function addCardholder(options?: StripeAgentOptions) {
    const made = await addStripeAgent(server, standIn, options)
    const { webhooks } = made.account
    const { db } = server.services
    const where = { agentId: made.agent.id }
    return {
      ...made,
      webhooks,
      ...made.stripe.testHelpers.issuing,
      lastReply: () => webhooks.answers.at(-1)?.body,
      /** The reasons of the last decline. */
      lastReasons: () => webhooks.answers.at(-1)?.body.metadata.budgetbrake_reasons,
      /** Each as its status and amount, and the part that we did not approve. */
      async payments() {
        const rows = await db.payment.findMany({ where, orderBy: { amountMicros: 'asc' } })
        return rows.map(
          ({ status, amountMicros, flags: { unapprovedMicros } }) =>
            `${status} ${formatUsd(amountMicros)}${unapprovedMicros ? `, ${formatUsd(BigInt(unapprovedMicros))} unapproved` : ''}`,
        )
      },
      audited: (type: string) => db.auditEvent.findMany({ where: { organizationId: made.agent.organizationId, type } }),
    }
  }

  return { server, standIn, passTime, addCardholder }
}

export type Cardholder = Awaited<ReturnType<ReturnType<typeof useCards>['addCardholder']>>
