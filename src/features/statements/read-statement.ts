import { z } from 'zod'
import type { MoneyKind } from '@/core/money'
import { monthOf, monthSchema } from '@/core/month'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { readFigures } from './figures'
import { type Months, readMonths, readUsualMoney, requireBegun, toMonthView } from './months'
import { type Names, readNames } from './names'
import { inStatementSnapshot } from './snapshot'
import type { Figures, StatementView } from './view'
import { reconcileWallets } from './wallets/reconcile-wallets'
import type { WalletReconciliation } from './wallets/reconciliation'
import { findWalletsBehind } from './wallets/wallets-behind'

export const CSV_PATH = '/api/statements/csv'

/** Which of an organization's statements. */
export const wantedSchema = z.strictObject({ month: monthSchema, money: z.enum(['real', 'test']) })
export type Wanted = z.output<typeof wantedSchema>

/** What a close fixes for each kind of money, beside the lines. */
export type Contents = Figures & { wallets: WalletReconciliation[] }

export async function readStatement(
  services: Services,
  organizationId: string,
  asked: Partial<Wanted>,
): Promise<StatementView> {
  const now = await services.ledger.now()
  const month = asked.month ?? monthOf(now)
  requireBegun(month, now)
  return inStatementSnapshot(services, organizationId, async (snapshot) => {
    const money = asked.money ?? (await readUsualMoney(snapshot, organizationId))
    const months = await readMonths(snapshot, organizationId)
    const closed = months.closed.get(month)
    const contents = closed
      ? await readFixedContents(snapshot, closed.id, money)
      : await readContents(snapshot, months, { month, money }, await readNames(snapshot, organizationId))
    const csvUrl = `${CSV_PATH}?${new URLSearchParams({ month, money, organization: organizationId })}`
    const view = toMonthView(months, month, now)
    const walletsBehind = view.canClose ? await findWalletsBehind(snapshot, organizationId, month) : []
    return { ...view, money, firstMonth: months.first, csvUrl, walletsBehind, ...contents }
  })
}

/** Of an open month. */
export async function readContents(snapshot: Queries, months: Months, wanted: Wanted, names: Names): Promise<Contents> {
  const figures = await readFigures(snapshot, months, wanted, names)
  return { ...figures, wallets: await reconcileWallets(snapshot, months.organizationId, wanted.month, wanted.money) }
}

async function readFixedContents(db: Queries, id: string, money: MoneyKind): Promise<Contents> {
  const { contents } = await db.statement.findUniqueOrThrow({ where: { id }, select: { contents: true } })
  return (contents as unknown as Record<MoneyKind, Contents>)[money]
}
