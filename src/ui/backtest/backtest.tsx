import type { UseQueryResult } from '@tanstack/react-query'
import { History } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useDebounce } from 'use-debounce'
import { MONEY_KINDS } from '@/core/money'
import type { BacktestView } from '@/features/backtest/findings'
import { Loaded } from '../kit/states'
import { FindingsIn } from './findings'

const PAUSE_MS = 400

/** A replay is long work: it is done once for each draft, and given up when the draft changes. */
export const ONCE = { staleTime: 'static', gcTime: 0, trpc: { abortOnUnmount: true } } as const

/** The draft once its author has paused, and nothing while they type. */
export function usePaused<Draft>(draft: Draft | undefined): Draft | undefined {
  const [paused] = useDebounce(JSON.stringify(draft), PAUSE_MS)
  return paused === JSON.stringify(draft) ? draft : undefined
}

interface BacktestProps {
  query: UseQueryResult<BacktestView, unknown>
  /** Why there is nothing to try yet. */
  idle?: string
  help: string
}

function Results({ backtest }: { backtest: BacktestView }): ReactNode {
  const t = useTranslations('backtest')
  const kinds = MONEY_KINDS.filter((money) => backtest[money].replayed.count > 0)
  if (kinds.length === 0) return <p>{t('noPayments')}</p>
  return kinds.map((money) => <FindingsIn key={money} money={money} findings={backtest[money]} />)
}

export function Backtest({ query, idle, help }: BacktestProps): ReactNode {
  const t = useTranslations('backtest')
  return (
    <section aria-label={t('title')} className="grid grid-cols-1 gap-3 rounded-lg border bg-canvas p-4">
      <div>
        <h3 className="flex items-center gap-2 font-semibold">
          <History className="text-muted" />
          {t('title')}
        </h3>
        <p className="mt-0.5 text-[13px] text-muted">{idle ?? help}</p>
      </div>
      <div aria-live="polite" className="grid grid-cols-1 gap-5 empty:hidden">
        {!idle && <Loaded query={query}>{(backtest) => <Results backtest={backtest} />}</Loaded>}
      </div>
    </section>
  )
}
