import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useUsd } from '../format/usd'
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
      {wasUsd && capturedUsd && (event.type === 'payment.adjusted' || wasUsd !== amountUsd) && (
        <Detail>{t('audit.cardChange', { was: usd(wasUsd), captured: usd(capturedUsd) })}</Detail>
      )}
      {outcome && <Detail>{t(`payments.resolve.${outcome}.title`)}</Detail>}
    </>
  )
}
