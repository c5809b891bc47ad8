import type { Month } from '@/core/month'
import type { MoneyKind } from '@/core/networks'
import type { Queries } from '@/platform/database'
import type { WalletBehind } from './reconciliation'

export const findWalletsBehind: (
  db: Queries,
  organizationId: string,
  month: Month,
  money: MoneyKind,
) => Promise<WalletBehind[]> = () => Promise.resolve([])
