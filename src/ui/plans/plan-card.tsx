import clsx from 'clsx'
import { useFormatter, useLocale, useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { OfferView } from '@/features/plans/entitlements'
import { ExactTime } from '../format/time'
import { useUsd } from '../format/usd'
import { Badge } from '../kit/badge'
import { Card } from '../kit/card'
import { Notice } from '../kit/notice'
import { isUsedUp, usePlan } from './use-plan'

function Offer({ offer, badge }: { offer: OfferView; badge?: string }): ReactNode {
  const t = useTranslations('plans')
  const usd = useUsd()
  const euros = new Intl.NumberFormat(useLocale(), { style: 'currency', currency: 'EUR' })
  const { name, priceEur, monthlyLimitUsd, auditDays, slack, fullSavings } = offer
  return (
    <li className={clsx('rounded-lg border p-3.5', badge && 'border-accent-ink')}>
      <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
        <h3 className="font-semibold">{t(`names.${name}`)}</h3>
        {badge && <Badge tone="accent">{badge}</Badge>}
        {priceEur && (
          <span className="ml-auto tabular-nums">
            {t('price', { price: euros.format(priceEur as Intl.StringNumericLiteral) })}
          </span>
        )}
      </div>
      <ul className="mt-2 space-y-1 text-[13px] text-muted">
        <li>{monthlyLimitUsd ? t('terms.limit', { limit: usd(monthlyLimitUsd) }) : t('terms.noLimit')}</li>
        <li>{t('terms.audit', { days: auditDays })}</li>
        <li>{t(slack ? 'terms.withSlack' : 'terms.withoutSlack')}</li>
        <li>{t(fullSavings ? 'terms.fullSavings' : 'terms.twoFigures')}</li>
      </ul>
    </li>
  )
}

/** Nothing while plans are off. */
export function PlanCard(): ReactNode {
  const t = useTranslations('plans')
  const usd = useUsd()
  const format = useFormatter()
  const plan = usePlan()
  if (!plan) return null
  const { name, trialEndsAt, month, offers } = plan
  const used = usd(month.usedUsd)
  const date = format.dateTime(new Date(month.resetsAt), { dateStyle: 'long', timeZone: 'UTC' })
  return (
    <Card title={t('title')} description={t('text')}>
      <div className="grid grid-cols-1 gap-3">
        {trialEndsAt && (
          <Notice tone="accent">{t.rich('trialEnds', { when: () => <ExactTime at={trialEndsAt} /> })}</Notice>
        )}
        {isUsedUp(plan) && <Notice tone="bad">{t('usedUp')}</Notice>}
        <p>{month.limitUsd ? t('usedOf', { used, limit: usd(month.limitUsd), date }) : t('used', { used })}</p>
        <ul className="grid grid-cols-1 gap-3 lg:grid-cols-3">
          {offers.map((offer) => (
            <Offer
              key={offer.name}
              offer={offer}
              badge={offer.name === name ? t(trialEndsAt ? 'trial' : 'current') : undefined}
            />
          ))}
        </ul>
      </div>
    </Card>
  )
}
