import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { formatUsd } from '@/core/money'
import { useTRPCClient } from '../api/client'
import { TermFacts } from '../decisions/terms'
import { Money } from '../format/money'
import { microsOf } from '../format/usd'
import { CancelButton } from '../kit/dialog'
import { Fact, Facts } from '../kit/facts'
import { Form } from '../kit/form'
import { Notice } from '../kit/notice'
import { NameField } from '../kit/typed-fields'
import type { Place } from './pending'

export interface Choice {
  place: Place
  decision: 'approve' | 'deny'
}

const MAX_NOTE_CHARACTERS = 500

export function totalUsdOf(place: Place): string {
  return formatUsd(place.reduce((sum, { amountUsd }) => sum + microsOf(amountUsd), 0n))
}

/** Gives how many payments it decided. */
async function send(api: ReturnType<typeof useTRPCClient>, { place, decision }: Choice, note: string): Promise<number> {
  // Approving one releases the rest of its place. A denial is of one payment alone.
  const asked = decision === 'approve' ? place.slice(0, 1) : place
  const answers = await Promise.allSettled(asked.map(({ id }) => api.approvals.decide.mutate({ id, decision, note })))
  const failures = answers.filter((answer) => answer.status === 'rejected')
  if (failures.length === answers.length) throw failures[0]?.reason
  return place.length - failures.length
}

export function Confirmation({ choice, onDecided }: { choice: Choice; onDecided(count: number): void }): ReactNode {
  const { place, decision } = choice
  const t = useTranslations()
  const api = useTRPCClient()
  const [first] = place
  const decide = useMutation({ mutationFn: (note: string) => send(api, choice, note), onSuccess: onDecided })
  return (
    <Form
      initial={{ note: '' }}
      onSubmit={({ note }) => decide.mutateAsync(note)}
      submitLabel={t(`approvals.${decision}.label`, { count: place.length })}
      submitLook={{ variant: decision === 'approve' ? 'primary' : 'danger' }}
      cancel={<CancelButton />}
    >
      <Facts>
        <Fact label={t('facts.amount')}>
          <span className="font-semibold">
            <Money usd={totalUsdOf(place)} money={first.money} />
          </span>
        </Fact>
        <TermFacts terms={first} />
      </Facts>
      {decision === 'approve' && place.length === 1 && first.holds.includes('new_pay_to') && (
        <Notice>{t('approvals.approve.newPayee')}</Notice>
      )}
      <NameField optional name="note" label={t('approvals.noteLabel')} maxLength={MAX_NOTE_CHARACTERS} />
    </Form>
  )
}
