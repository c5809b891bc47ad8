import { Download } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { StatementView } from '@/features/statements/view'
import { Money } from '../format/money'
import { microsOf, useUsd } from '../format/usd'
import { buttonClass } from '../kit/button'
import { Card } from '../kit/card'

const PARTS = ['payments', 'merchantRefunds', 'transfers', 'adjustments'] as const
const REMARKS = ['outOfPolicy', 'expected'] as const

/** A spreadsheet follows the person's region, whatever language they read: Spain writes 0,5 and Mexico 0.5. */
function csvHref(url: string): string {
  const hasDecimalComma = new Intl.NumberFormat(navigator.language).format(0.5).includes(',')
  return hasDecimalComma ? `${url}&separator=semicolon` : url
}

export function TotalsCard({ statement }: { statement: StatementView }): ReactNode {
  const t = useTranslations('statements')
  const usd = useUsd()
  const { totals, money } = statement
  return (
    <Card title={t('totals.title')}>
      <div className="space-y-3.5">
        <p className="flex flex-wrap items-baseline justify-between gap-x-3">
          <span className="text-2xl leading-7 font-semibold tracking-tight">
            <Money usd={totals.spentUsd} money={money} />
          </span>
          <span className="text-[13px] text-muted">{t('lines', { count: totals.lines })}</span>
        </p>
        <dl className="space-y-2 border-t pt-3.5">
          {PARTS.map((part) => (
            <div key={part} className="flex justify-between gap-3">
              <dt className="text-muted">{t(`totals.${part}`)}</dt>
              <dd className="tabular-nums">{usd(totals[`${part}Usd`])}</dd>
            </div>
          ))}
        </dl>
        {REMARKS.filter((remark) => microsOf(totals[`${remark}Usd`]) !== 0n).map((remark) => (
          <p key={remark} className="text-[13px] text-muted">
            {t(`totals.${remark}`, { amount: usd(totals[`${remark}Usd`]) })}
          </p>
        ))}
        <a href={csvHref(statement.csvUrl)} download className={buttonClass({ className: 'w-full' })}>
          <Download />
          {t('download')}
        </a>
      </div>
    </Card>
  )
}
