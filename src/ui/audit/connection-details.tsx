import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Messages } from '../i18n/messages'
import { Detail } from '../kit/table'
import { type AuditEvent, dataOf } from './event'

/** How a message to Slack or by email, or a request to the decision webhook, went, or where a wallet signs. */
export function ConnectionDetails({ event }: { event: AuditEvent }): ReactNode {
  const t = useTranslations()
  const { failure, detail, decision, mode, timeoutMs } = dataOf(event)
  const failureKey = event.type.startsWith('webhook.')
    ? (`webhook.failures.${failure as keyof Messages['webhook']['failures']}` as const)
    : (`notifications.failures.${failure as keyof Messages['notifications']['failures']}` as const)
  return (
    <>
      {failure && t.has(failureKey) && (
        <Detail>
          {t(failureKey)} {detail && `(${detail})`}
        </Detail>
      )}
      {decision && <Detail>{t(`webhook.answers.${decision}`)}</Detail>}
      {(mode === 'client' || mode === 'cdp') && <Detail>{t(`wallet.modes.${mode}.title`)}</Detail>}
      {(mode === 'enforce' || mode === 'observe') && timeoutMs && (
        <Detail>
          {t(`webhook.modes.${mode}.title`)} · {t('webhook.milliseconds', { ms: timeoutMs })}
        </Detail>
      )}
    </>
  )
}
