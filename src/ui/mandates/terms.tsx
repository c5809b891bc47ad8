import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { withChecksum } from '@/chains/addresses'
import { useCategoryNames } from '../format/merchant-category'
import { Declared, InertText, Unverified } from '../format/unverified'
import { Fact } from '../kit/facts'
import { type Mandate, useDuration } from './mandate'

/** Each with the method for which leaving it open is worth saying. */
const FILTERS = [
  ['merchantCategories', 'stripe.card'],
  ['merchantCountries', 'stripe.card'],
  ['recipients', 'stripe.refund'],
] as const

function Values({ values }: { values: string[] }): ReactNode {
  return values.map((value, index) => (
    <div key={index}>
      <InertText text={value} />
    </div>
  ))
}

/** All that an approval agrees to, beside the amount. */
export function MandateTerms({ mandate }: { mandate: Mandate }): ReactNode {
  const t = useTranslations()
  const duration = useDuration()
  const { maxPayments, methods, hosts } = mandate
  const filters = {
    ...mandate,
    merchantCategories: useCategoryNames(mandate.merchantCategories),
    recipients: mandate.recipients.map(withChecksum),
  }
  const usesHosts = methods.some((method) => !method.startsWith('stripe.'))
  return (
    <>
      <Fact label={t('shell.pages.payments')}>
        {maxPayments === null ? t('mandates.anyNumber') : t('mandates.atMost', { count: maxPayments })}
      </Fact>
      <Fact label={t('mandates.duration')}>
        {t('mandates.fromApproval', { duration: duration(mandate.durationMinutes) })}
      </Fact>
      <Fact label={t('mandates.methods')}>{methods.map((method) => t(`methods.${method}`)).join(', ')}</Fact>
      <Fact label={t('mandates.hosts')}>
        {hosts.length > 0 ? <Values values={hosts} /> : usesHosts && t('mandates.anyHost')}
      </Fact>
      {FILTERS.map(([filter, method]) => (
        <Fact key={filter} label={t(`mandates.${filter}`)}>
          {filters[filter].length > 0 ? (
            <Values values={filters[filter]} />
          ) : (
            methods.includes(method) && t('mandates.anyHost')
          )}
        </Fact>
      ))}
    </>
  )
}

export function Purpose({ purpose, context }: Mandate): ReactNode {
  const t = useTranslations('mandates')
  return (
    <>
      <Unverified label={t('purpose')}>
        <InertText text={purpose} />
      </Unverified>
      <Declared context={context} />
    </>
  )
}
