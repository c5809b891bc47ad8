import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Mismatch, WalletReconciliation } from '@/features/statements/view'
import { useUtcTime } from '../format/month'
import { microsOf, useUsd } from '../format/usd'
import { Notice } from '../kit/notice'

/** The other causes explain the difference, and leave nothing to do. */
const REMEDIES: Partial<Record<Mismatch['cause'], 'rpc' | 'verify'>> = {
  missing_logs: 'rpc',
  not_in_books: 'verify',
  not_on_chain: 'verify',
}

export function Mismatches({ wallet: { differenceUsd, mismatches } }: { wallet: WalletReconciliation }): ReactNode {
  const t = useTranslations('statements.wallets')
  const usd = useUsd()
  const utcTime = useUtcTime()
  return (
    <Notice tone="bad">
      {differenceUsd && microsOf(differenceUsd.replace('-', '')) > 0n && (
        <p className="font-medium">
          {t(differenceUsd.startsWith('-') ? 'chainHasLess' : 'chainHasMore', {
            amount: usd(differenceUsd.replace('-', '')),
          })}
        </p>
      )}
      <ul className="space-y-1 text-[13px]">
        {mismatches.map(({ cause, fromBlock, toBlock, at, ...mismatch }, index) => (
          <li key={index}>
            <span className="font-medium tabular-nums">{usd(mismatch.usd)}</span> · {t(`causes.${cause}`)}{' '}
            {t(fromBlock === toBlock ? 'inBlock' : 'where', { fromBlock, toBlock, when: utcTime(at) })}
          </li>
        ))}
      </ul>
      {[...new Set(mismatches.flatMap(({ cause }) => REMEDIES[cause] ?? []))].map((remedy) => (
        <p key={remedy} className="mt-1.5 text-[13px]">
          {t(`remedies.${remedy}`)}
        </p>
      ))}
    </Notice>
  )
}
