import { useInfiniteQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { UndeliveredPayment, UndeliveredSeller } from '@/features/undelivered/router'
import { PAGED, useTRPC } from '../api/client'
import { Transaction } from '../format/chain'
import { Money } from '../format/money'
import { ExactTime } from '../format/time'
import { Badge } from '../kit/badge'
import { PagedTable } from '../kit/paged-table'
import { type Column, Detail, RowLink } from '../kit/table'
import { usePeriod } from './list-filters'

/** What a claim against one seller can cite. */
export function Evidence({ host, money }: UndeliveredSeller): ReactNode {
  const t = useTranslations()
  const payments = useInfiniteQuery(
    useTRPC().undelivered.payments.infiniteQueryOptions({ host, money, ...usePeriod() }, PAGED),
  )
  const transactionOf = ({ transaction, network }: UndeliveredPayment): ReactNode =>
    transaction && (
      <span className="relative">
        <Transaction value={transaction} network={network} />
      </span>
    )
  const statusOf = ({ httpStatus }: UndeliveredPayment): ReactNode =>
    httpStatus ? (
      <Badge tone="bad">HTTP {httpStatus}</Badge>
    ) : (
      <Badge tone="warn">{t('payments.undelivered.noAnswer')}</Badge>
    )
  const columns: Column<UndeliveredPayment>[] = [
    {
      header: t('payments.undelivered.payment'),
      cell: (payment) => (
        <>
          <RowLink href={`/app/payments/${payment.id}`}>
            <span className="line-clamp-2">{URL.parse(payment.resource)?.pathname ?? payment.resource}</span>
          </RowLink>
          <Detail>
            {payment.agentName} · <ExactTime at={payment.createdAt} />
          </Detail>
          <div className="mt-1 md:hidden">{transactionOf(payment)}</div>
        </>
      ),
    },
    { header: t('facts.transaction'), secondary: true, cell: transactionOf },
    { header: t('payments.undelivered.answer'), secondary: true, cell: statusOf },
    {
      header: t('facts.amount'),
      align: 'right',
      cell: (payment) => (
        <>
          <Money usd={payment.amountUsd} money={payment.money} />
          <div className="mt-1 md:hidden">{statusOf(payment)}</div>
        </>
      ),
    },
  ]
  return (
    <div className="border-t bg-sunken/40">
      <PagedTable query={payments} columns={columns} empty={null} />
    </div>
  )
}
