import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { microsOf, useUsd } from '../format/usd'
import { Detail } from '../kit/table'
import { type AuditEvent, dataOf } from './event'

/** Which key was connected, how a card's amount changed, or what an admin said of a refund. */
export function StripeDetails({ event }: { event: AuditEvent }): ReactNode {
  const t = useTranslations()
  const usd = useUsd()
  const { keyHint, money, amountUsd, wasUsd, capturedUsd, outcome, cardId } = dataOf(event)
  return (
    <>
      {keyHint && (
        <Detail>
          {keyHint} · {t(`stripe.modes.${money}`)}
        </Detail>
      )}
      {!event.agentId && cardId && <Detail>{cardId}</Detail>}
      {wasUsd && wasUsd !== amountUsd && microsOf(wasUsd) > 0n && (
        <Detail>{t('audit.countedBefore', { was: usd(wasUsd) })}</Detail>
      )}
      {capturedUsd && event.type === 'payment.adjusted' && (
        <Detail>{t('audit.captured', { captured: usd(capturedUsd) })}</Detail>
      )}
      {outcome && <Detail>{t(`payments.resolve.${outcome}.title`)}</Detail>}
    </>
  )
}
