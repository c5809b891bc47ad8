import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useTRPCClient } from '../api/client'
import { useReasonTitles } from '../decisions/reasons'
import { Counterparty, Resource, TermFacts } from '../decisions/terms'
import { Money } from '../format/money'
import { Declared } from '../format/unverified'
import { Fact, Facts } from '../kit/facts'
import { Notice } from '../kit/notice'
import type { Outcome } from '../kit/use-confirming'
import { LeftToday } from './left-today'
import type { ApprovalGroup } from './pending'
import { termsOfGroup, totalUsdOf } from './group-terms'
import { type Decision, VerdictForm } from './verdict'

export interface Choice {
  group: ApprovalGroup
  decision: Decision
}

/** Gives how many payments it decided. */
async function send(api: ReturnType<typeof useTRPCClient>, { group, decision }: Choice, note: string): Promise<number> {
  const [{ id }, ...others] = group
  const alongWith = others.map((other) => other.id)
  return (await api.approvals.decide.mutate({ id, alongWith, decision, note })).decidedIds.length
}

export function Confirmation({ choice, finish }: { choice: Choice; finish(outcome: Outcome): void }): ReactNode {
  const { group, decision } = choice
  const t = useTranslations()
  const api = useTRPCClient()
  const [first] = group
  const isSingle = group.length === 1
  const titles = useReasonTitles()
  const onSuccess = (count: number): void =>
    finish({
      tone: decision === 'approve' ? 'good' : 'neutral',
      text: (
        <>
          {t.rich(first.charge ? `approvals.${decision}.refundDone` : `approvals.${decision}.done`, {
            count,
            payee: () => <Counterparty {...first} />,
          })}
          {decision === 'approve' && first.method === 'stripe.card' && ` ${t('approvals.card.tryAgain')}`}
        </>
      ),
    })
  const decide = useMutation({ mutationFn: (note: string) => send(api, choice, note), onSuccess })
  // A link opens this over the card, so it must say enough by itself.
  return (
    <VerdictForm
      decision={decision}
      label={t(`approvals.${decision}.label`, { count: group.length })}
      onSubmit={decide.mutateAsync}
    >
      <Facts>
        <Fact label={t('facts.amount')}>
          <span className="font-semibold">
            <Money usd={totalUsdOf(group)} money={first.money} />
          </span>
        </Fact>
        <Fact label={t('facts.agent')}>{[...new Set(group.map(({ agentName }) => agentName))].join(', ')}</Fact>
        <Fact label={t('approvals.heldFor')}>{titles(first.holds)}</Fact>
        <TermFacts terms={termsOfGroup(group)} />
        <Fact label={t('facts.resource')}>{isSingle && first.host && <Resource {...first} />}</Fact>
        {isSingle && decision === 'approve' && <LeftToday {...first} />}
      </Facts>
      {isSingle && <Declared sellerText={first.sellerText} context={first.context} />}
      {decision === 'approve' && first.holds.includes('new_pay_to') && (
        <Notice>{t('approvals.approve.newPayee')}</Notice>
      )}
    </VerdictForm>
  )
}
