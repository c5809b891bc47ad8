import { useMutation } from '@tanstack/react-query'
import { Lock } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Month } from '@/core/month'
import type { Closing, MonthView } from '@/features/statements/view'
import { useTRPC } from '../api/client'
import { useMonthName, useUtcTime } from '../format/month'
import { Badge } from '../kit/badge'
import { Button } from '../kit/button'
import { CopyButton } from '../kit/copy'
import { CancelButton } from '../kit/dialog'
import { setFilter } from '../kit/filters'
import { Form } from '../kit/form'
import { type Outcome, useConfirming } from '../kit/use-confirming'
import { useRefusal } from '../shell/viewer'

function AskToClose({ choice: month, finish }: { choice: Month; finish(outcome: Outcome): void }): ReactNode {
  const t = useTranslations('statements.close')
  const monthName = useMonthName()
  const close = useMutation(useTRPC().statements.close.mutationOptions())
  const submit = async (): Promise<void> => {
    await close.mutateAsync({ month })
    finish({ tone: 'good', text: t('done', { month: monthName(month) }) })
  }
  return <Form initial={{}} submitLabel={t('label')} onSubmit={submit} cancel={<CancelButton />} />
}

function Closed({ closing: { closedBy, closedAt, audit } }: { closing: Closing }): ReactNode {
  const t = useTranslations('statements')
  const utcTime = useUtcTime()
  return (
    <div className="min-w-0 flex-1 basis-64 wrap-anywhere">
      <p>{t('closedBy', { name: closedBy.name, when: utcTime(closedAt) })}</p>
      <p className="mt-1 text-[13px] text-muted">
        {t('auditHead', { sequence: audit.sequence })} <span className="font-mono break-all">{audit.head}</span>{' '}
        <CopyButton text={audit.head} what={t('hash')} />
      </p>
    </div>
  )
}

/** `next` is the month whose turn it is to be closed. */
export function ClosingCard({ statement, next }: { statement: MonthView; next?: Month }): ReactNode {
  const t = useTranslations('statements')
  const monthName = useMonthName()
  const refusal = useRefusal('administer')
  const { choose, dialog } = useConfirming(AskToClose, (month) => ({
    title: t('close.title', { month: monthName(month) }),
    description: t('close.text'),
  }))
  const { month, closing, hasEnded, canClose } = statement
  const state = canClose ? 'ready' : hasEnded ? 'waiting' : 'running'
  return (
    <>
      {dialog}
      <section aria-label={t('closing')} className="flex flex-wrap items-center gap-3 panel px-4 py-3 sm:px-5">
        <Badge tone={closing ? 'good' : 'neutral'}>{t(closing ? 'closed' : 'open')}</Badge>
        {closing ? <Closed closing={closing} /> : <p className="flex-1 basis-56 text-muted">{t(`states.${state}`)}</p>}
        {canClose && (
          <Button
            variant="primary"
            size="small"

            refusal={refusal}
            onClick={() => choose(month)}
          >
            <Lock />
            {t('close.label')}
          </Button>
        )}
        {!closing && !canClose && next && (
          <Button size="small" onClick={() => setFilter('month', next)}>
            {t('goTo', { month: monthName(next) })}
          </Button>
        )}
      </section>
    </>
  )
}
