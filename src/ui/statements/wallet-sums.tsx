import clsx from 'clsx'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { formatUsd } from '@/core/money'
import type { ChainBalance, Total, WalletReconciliation } from '@/features/statements/view'
import { microsOf, useUsd } from '../format/usd'

const COLUMNS = ['opening', 'moneyIn', 'settled', 'outOfPolicy', 'expected', 'byBooks', 'onChain'] as const
type Column = (typeof COLUMNS)[number]
type Flow = 'moneyIn' | 'settled' | 'outOfPolicy' | 'expected'
/** A sum of balances has no block of its own. */
type Balance = ChainBalance | { usd: string } | null

interface Sums extends Pick<WalletReconciliation, Flow | 'closingByBooksUsd'> {
  opening: Balance
  closing: Balance
}

function sumUsd(amounts: string[]): string {
  return formatUsd(amounts.reduce((sum, usd) => sum + microsOf(usd), 0n))
}

/** The total of each column. One balance that is not known makes its total unknown. */
export function addUp(wallets: Sums[]): Sums {
  const flow = (name: Flow): Total => ({
    usd: sumUsd(wallets.map((wallet) => wallet[name].usd)),
    count: wallets.reduce((sum, wallet) => sum + wallet[name].count, 0),
  })
  const balance = (usdOf: (wallet: Sums) => string | null | undefined): Balance => {
    const known = wallets.flatMap((wallet) => usdOf(wallet) ?? [])
    return known.length === wallets.length ? { usd: sumUsd(known) } : null
  }
  return {
    opening: balance(({ opening }) => opening?.usd),
    moneyIn: flow('moneyIn'),
    settled: flow('settled'),
    outOfPolicy: flow('outOfPolicy'),
    expected: flow('expected'),
    closingByBooksUsd: balance(({ closingByBooksUsd }) => closingByBooksUsd)?.usd ?? null,
    closing: balance(({ closing }) => closing?.usd),
  }
}

/** From the opening balance to the closing one: a column of figures on a phone, and a row where there is room. */
export function WalletSums({ sums }: { sums: Sums }): ReactNode {
  const t = useTranslations('statements.wallets')
  const usd = useUsd()
  const cell = (column: Column, amount: string | null | undefined, note?: string): ReactNode => (
    <div className="min-w-0 max-sm:flex max-sm:items-baseline max-sm:justify-between max-sm:gap-3 sm:text-right">
      <dt className="shrink-0 text-[13px] font-normal text-muted sm:text-xs xl:sr-only">{t(column)}</dt>
      <dd className="flex flex-row-reverse flex-wrap items-baseline gap-x-2 wrap-anywhere tabular-nums sm:mt-0.5 sm:block">
        <span className={clsx(!(amount && microsOf(amount)) && 'text-muted')}>
          {amount ? usd(amount) : t('notKnown')}
        </span>
        <span className="block text-xs font-normal text-muted">{note}</span>
      </dd>
    </div>
  )
  const balance = (column: 'opening' | 'onChain', known: Balance): ReactNode =>
    cell(
      column,
      known?.usd,
      known && 'block' in known ? t(`sources.${known.source}`, { block: known.block }) : undefined,
    )
  const flow = (column: Flow): ReactNode => {
    const { usd: amount, count } = sums[column]
    return cell(column, amount, count > 0 ? t(column === 'settled' ? 'payments' : 'transfers', { count }) : undefined)
  }
  return (
    <dl className="grid grid-cols-1 gap-x-4 gap-y-1 sm:grid-cols-4 sm:gap-y-2.5 xl:grid-cols-7">
      {balance('opening', sums.opening)}
      {flow('moneyIn')}
      {flow('settled')}
      {flow('outOfPolicy')}
      {flow('expected')}
      {cell('byBooks', sums.closingByBooksUsd)}
      {balance('onChain', sums.closing)}
    </dl>
  )
}

/** Where each wallet's figures fit in one row, their names stand once, above them all. */
export function WalletColumns(): ReactNode {
  const t = useTranslations('statements.wallets')
  return (
    <div
      aria-hidden
      className="sticky top-0 z-10 grid grid-cols-7 gap-x-4 bg-surface px-5 py-2.5 text-right text-xs font-medium text-muted max-xl:hidden"
    >
      {COLUMNS.map((column) => (
        <span key={column}>{t(column)}</span>
      ))}
    </div>
  )
}
