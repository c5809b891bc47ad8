import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { AgentLink } from '../agents/agent-link'
import { Money } from '../format/money'
import { RelativeTime } from '../format/time'
import { Facts } from '../kit/facts'
import type { Mandate } from './mandate'
import { MandateTerms, Purpose } from './parts'

export function MandateCard({ mandate, children }: { mandate: Mandate; children: ReactNode }): ReactNode {
  const t = useTranslations()
  return (
    <article className="panel">
      <div className="flex flex-wrap items-baseline gap-x-3 gap-y-0.5 px-4 pt-4 sm:px-5">
        <h2 className="text-2xl font-semibold tracking-tight">
          {t.rich('mandates.upTo', { amount: () => <Money usd={mandate.maxUsd} money={mandate.money} /> })}
        </h2>
        <p className="min-w-0 wrap-anywhere text-muted">
          {t.rich('approvals.askedBy', {
            agent: () => <AgentLink {...mandate} />,
            when: () => <RelativeTime at={mandate.createdAt} />,
          })}
        </p>
      </div>
      <div className="grid grid-cols-1 gap-x-8 gap-y-5 p-4 sm:p-5 xl:grid-cols-[minmax(0,4fr)_minmax(0,3fr)]">
        <div>
          <Facts>
            <MandateTerms mandate={mandate} />
          </Facts>
        </div>
        <div className="grid grid-cols-1 content-start gap-3">
          <Purpose {...mandate} />
        </div>
      </div>
      <div className="rounded-b-xl border-t bg-canvas px-4 py-3 sm:px-5">{children}</div>
    </article>
  )
}
