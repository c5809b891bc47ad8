import { randomUUID } from 'node:crypto'
import { handleStatementCsv } from '@/api/statement-csv'
import { BASE_SEPOLIA } from '@/chains/networks'
import { addMonths, monthOf, spanOf } from '@/core/month'
import { loadPayments } from '@/ledger/budget'
import { recordTransfers, undoTransfers } from '@/ledger/out-of-policy'
import { bookCardUpdate } from '@/rails/card/book-update'
import { recordMerchantRefund } from '@/rails/card/take-event'
import { reopenPayment, settlePayment } from '@/rails/chain/end-payment'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { costing, type Dashboard, type Owner, pay } from '../../testing/dashboard'

const micros = (cents: number) => BigInt(cents) * 10_000n
const newHash = () => `0x${randomUUID().replaceAll('-', '').repeat(2)}`

/** The lines by the names in the first. It stops at anything that is not strict CSV. */
export function readCsv(text: string, delimiter = ',') {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^"${delimiter}\\r\\n]*))(${delimiter}|\\r\\n)`, 'gy')
  const rows: string[][] = [[]]
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    rows.at(-1)!.push(plain ?? quoted!.replaceAll('""', '"'))
    if (end !== delimiter) rows.push([])
  }
  const [names, ...lines] = rows.slice(0, -1)
  return lines.map((line) => Object.fromEntries(names!.map((name, index) => [name, line[index]!])))
}

/** A new organization of the owner's, and the news that the indexer and Stripe would bring it, in cents of test money. */
export async function openBooks({ server }: Dashboard, owner: Owner) {
  const { services, clock } = server
  const { organizationId } = await owner.api.organization.create.mutate({ name: 'Books' })
  const policy = { maxUsdPerTx: '100', dailyCapUsd: '10000' }
  const agent = await addAgent(server, { organizationId, policy, freezeOnOutOfPolicy: false })
  const unwatch = () => services.db.wallet.deleteMany({ where: { organizationId } })
  await unwatch()
  const first = monthOf(clock.at!)
  const month = (index: number) => addMonths(first, index)
  const caller = { type: 'stripe', organizationId, agentId: agent.id, sourceAddress: '' }

  const settle = (id: string, settledAt = clock.at!) =>
    agent.change(async ({ books }) => {
      for (const payment of await loadPayments(books, [id]))
        settlePayment(books, payment, { transaction: newHash(), blockNumber: 1n, settledAt })
    })
  const authorize = (cents: number, context?: Record<string, string>) => pay(agent, { ...costing(cents), context })

  const download = (query: string, init: RequestInit = {}, cookie = owner.cookie()) =>
    handleStatementCsv(
      services,
      new Request(new URL(query, services.settings.publicUrl), { headers: { cookie }, ...init }),
    )
  const get = (index: number, money: 'real' | 'test' = 'test') =>
    owner.api.statements.get.query({ month: month(index), money })
  const csvText = async (index: number) => (await download(`?month=${month(index)}&money=test`)).text()

  return {
    ...{ organizationId, agent, month, settle, authorize, download, get, csvText, unwatch },
    lastMomentOf: (index: number) => new Date(spanOf(month(index)).until.getTime() - 1),
    goTo: (index: number) => void (clock.at = spanOf(month(index)).from),
    close: (index: number) => owner.api.statements.close.mutate({ month: month(index) }),
    csv: async (index: number) => readCsv(await csvText(index)),
    async spend(cents: number, context?: Record<string, string>) {
      const id = await authorize(cents, context)
      await settle(id)
      return id
    },
    reorg: (id: string) =>
      agent.change(async ({ books }) => {
        for (const payment of await loadPayments(books, [id])) reopenPayment(books, payment)
      }),
    async transfer(cents: number, blockTime = clock.at!) {
      const terms = { payTo: OTHER_PAY_TO, amountMicros: micros(cents), transaction: newHash(), logIndex: 0 }
      const wallet = { network: BASE_SEPOLIA, address: agent.walletAddress } as const
      await agent.change((tx) => recordTransfers(tx, wallet, [{ ...terms, blockNumber: 1n, blockTime }]))
      return (
        await services.db.transfer.findFirstOrThrow({ where: { organizationId, transaction: terms.transaction } })
      ).id
    },
    undoTransfer: (id: string) =>
      agent.change(async (tx) => undoTransfers(tx, await tx.db.transfer.findMany({ where: { id } }), 'reorg')),
    /** Forced, unless the authorization is one that was approved. */
    capture(
      stripeId: string,
      id: string,
      cents: number,
      at = clock.at!,
      more: { merchantName?: string; money?: 'real' } = {},
    ) {
      const { merchantName = 'Hotel', money = 'test' as const } = more
      const amounts = { reserveMicros: 0n, judgeMicros: 0n }
      const facts = { agentId: agent.id, method: 'stripe.card' as const, isNewPayment: true, defects: [], payees: [] }
      const captures = { captures: { [id]: `${micros(cents)}` }, capturedAt: { [id]: at } }
      const news = { stripeId, cardId: 'ic_1', merchantName, createdAt: at, spend: { ...facts, ...amounts, money } }
      return services.ledger.submit(bookCardUpdate(caller, { ...news, ...captures }))
    },
    merchantRefund(cents: number, createdAt = clock.at!, merchantName = 'Hotel') {
      const about = { stripeId: `ipi_${randomUUID()}`, cardId: 'ic_1', agentId: agent.id, authorizationId: null }
      return agent.change((tx) =>
        recordMerchantRefund(tx, { ...about, merchantName, money: 'test', amountMicros: micros(cents), createdAt }),
      )
    },
  }
}
