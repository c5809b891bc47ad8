import { useMutation, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { StatementView } from '@/features/statements/view'
import { useTRPC } from '../api/client'
import { Money } from '../format/money'
import { useMonthName } from '../format/month'
import { CancelButton } from '../kit/dialog'
import { Form } from '../kit/form'
import { Notice } from '../kit/notice'
import { Loaded } from '../kit/states'
import type { Outcome } from '../kit/use-confirming'

interface CloseFormProps {
  choice: StatementView
  finish(outcome: Outcome): void
}

function Summary({ month, money }: { month: Month; money: MoneyKind }): ReactNode {
  const t = useTranslations()
  return (
    <Loaded query={useQuery(useTRPC().statements.get.queryOptions({ month, money }))}>
      {({ totals, wallets }) => {
        const count = wallets.filter(({ status }) => status !== 'reconciled').length
        return (
          <div className="px-3.5 py-2.5">
            <p className="flex flex-wrap justify-between gap-x-4">
              {t(`statements.close.spent.${money}`)}
              <span className="ml-auto font-medium">
                <Money usd={totals.spentUsd} money={money} />
              </span>
            </p>
            {count > 0 && (
              <p className="mt-0.5 text-[13px] text-bad">{t('statements.close.unreconciled', { count })}</p>
            )}
          </div>
        )
      }}
    </Loaded>
  )
}

/** A close cannot be undone, and covers the kind of money that is not on the screen too. So it first sums up both. */
export function CloseForm({ choice: { month, walletsBehind }, finish }: CloseFormProps): ReactNode {
  const t = useTranslations('statements.close')
  const monthName = useMonthName()
  const close = useMutation(useTRPC().statements.close.mutationOptions())
  // The form opens only while none of them holds real money.
  const skipUnreadTestWallets = walletsBehind.length > 0
  const submit = async (): Promise<void> => {
    await close.mutateAsync({ month, skipUnreadTestWallets })
    finish({ tone: 'good', text: t('done', { month: monthName(month) }) })
  }
  return (
    <Form
      initial={{}}
      submitLabel={t(skipUnreadTestWallets ? 'withoutWaiting' : 'label')}
      onSubmit={submit}
      cancel={<CancelButton />}
    >
      <div className="divide-y rounded-lg border">
        <Summary month={month} money="real" />
        <Summary month={month} money="test" />
      </div>
      {skipUnreadTestWallets && <Notice tone="warn">{t('unread', { count: walletsBehind.length })}</Notice>}
    </Form>
  )
}
