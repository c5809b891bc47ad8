import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { MoneyKind } from '@/core/networks'
import { useUsd } from './usd'

export function TestMark({ money }: { money: MoneyKind }): ReactNode {
  const t = useTranslations('common')
  if (money === 'real') return null
  return (
    <span
      title={t('testMoneyHelp')}
      className="inline-block rounded bg-muted/12 px-1 align-[1px] text-[10px] leading-4 font-semibold tracking-wide whitespace-nowrap text-muted uppercase"
    >
      {t('test')}
    </span>
  )
}

export function Money({ usd, money }: { usd: string; money: MoneyKind }): ReactNode {
  const display = useUsd()
  return (
    <span className="inline-flex flex-wrap items-center justify-end gap-x-1 tabular-nums">
      <span className={usd.length > 16 ? 'wrap-anywhere' : 'whitespace-nowrap'}>{display(usd)}</span>{' '}
      <TestMark money={money} />
    </span>
  )
}
