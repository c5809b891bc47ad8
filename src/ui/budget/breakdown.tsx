import { useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { type ReactNode, useEffect } from 'react'
import { useThrottledCallback } from 'use-debounce'
import { SECOND_MS } from '@/core/time'
import type { BarView } from '@/features/budgets/bar'
import { AgentLink } from '../agents/agent-link'
import { useTRPC } from '../api/client'
import { Money } from '../format/money'
import { Loaded } from '../kit/states'

const LEAST_PAUSE_MS = 10 * SECOND_MS

interface BreakdownProps {
  bar: BarView
  bucket?: string
  spentUsd: string
}

export function Breakdown({ bar: { of, money }, bucket, spentUsd }: BreakdownProps): ReactNode {
  const t = useTranslations('budget.breakdown')
  const query = useQuery(useTRPC().budgets.breakdown.queryOptions({ ...of, money, bucket }))
  // It sums the window's payments, so it is read again only when its bar has moved.
  const refresh = useThrottledCallback(() => query.refetch({ cancelRefetch: false }), LEAST_PAUSE_MS)
  useEffect(() => void refresh(), [spentUsd, refresh])
  return (
    <div className="mt-1 rounded-lg border bg-canvas text-[13px]">
      <Loaded query={query}>
        {(parts) => (
          <div className="grid grid-cols-1 gap-x-10 gap-y-4 p-3.5 md:grid-cols-2">
            {(['agents', 'people'] as const).map((by) => (
              <div key={by}>
                <h3 className="mb-1.5 text-xs font-medium text-muted">{t(by)}</h3>
                <ul className="space-y-1.5">
                  {parts[by].map(({ id, name, payments, ...part }) => (
                    <li key={id} className="flex items-baseline gap-3">
                      <span className="min-w-0 flex-1 wrap-anywhere">
                        {by === 'agents' && id && name ? (
                          <AgentLink agentId={id} agentName={name} />
                        ) : (
                          (name ?? t(`unnamed.${by}`))
                        )}
                      </span>
                      <span className="text-xs whitespace-nowrap text-muted">{t('payments', { count: payments })}</span>
                      <Money usd={part.spentUsd} money={money} />
                    </li>
                  ))}
                </ul>
              </div>
            ))}
          </div>
        )}
      </Loaded>
    </div>
  )
}
