import type { Month } from '@/core/month'
import type { MoneyKind } from '@/core/networks'
import type { Queries } from '@/platform/database'
import type { WalletReconciliation } from './reconciliation'

export const reconcileWallets: (
  snapshot: Queries,
  organizationId: string,
  month: Month,
  money: MoneyKind,
) => Promise<WalletReconciliation[]> = () => Promise.resolve([])
