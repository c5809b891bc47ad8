import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { Dialog } from 'radix-ui'
import { type ReactNode, useRef, useState } from 'react'
import { formatUsd } from '@/core/money'
import { useTRPCClient } from '../api/client'
import { TermFacts } from '../decisions/terms'
import { Money } from '../format/money'
import { microsOf } from '../format/usd'
import { CancelButton, DialogPanel } from '../kit/dialog'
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

function Confirmation({ choice: { place, decision }, onDecided }: { choice: Choice; onDecided(): void }): ReactNode {
  const t = useTranslations()
  const api = useTRPCClient()
  const [first] = place
  const decide = useMutation({
    // Approving one releases the rest of its place. A denial is of one payment alone.
    mutationFn: (note: string) =>
      Promise.all(
        (decision === 'approve' ? [first] : place).map(({ id }) => api.approvals.decide.mutate({ id, decision, note })),
      ),
    onSuccess: onDecided,
  })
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

/**
 * The confirmation holds its own copy of what was chosen, and outlives the card that opened it. So a list that moves
 * cannot change what a click decides, and whoever comes second is told.
 */
export function useDeciding(): { choose(choice: Choice): void; dialog: ReactNode } {
  const t = useTranslations('approvals')
  const [choice, setChoice] = useState<Choice>()
  const [decided, setDecided] = useState<Choice>()
  const opener = useRef<Element>(null)
  const outcome = useRef<HTMLDivElement>(null)

  const choose = (chosen: Choice): void => {
    opener.current = document.activeElement
    setChoice(chosen)
  }
  const finish = (): void => {
    setDecided(choice)
    setChoice(undefined)
  }
  const returnFocus = (): void => {
    const { current } = opener
    if (current instanceof HTMLElement && current.isConnected) current.focus()
    else outcome.current?.focus()
  }

  const dialog = (
    <>
      <div ref={outcome} role="status" tabIndex={-1} className="outline-none empty:sr-only">
        {decided && (
          <Notice tone={decided.decision === 'approve' ? 'good' : 'neutral'}>
            {t(`${decided.decision}.done`, { count: decided.place.length, host: decided.place[0].host })}
          </Notice>
        )}
      </div>
      <Dialog.Root open={choice !== undefined} onOpenChange={() => setChoice(undefined)}>
        {choice && (
          <DialogPanel
            title={t(`${choice.decision}.title`, { count: choice.place.length })}
            description={t(`${choice.decision}.text`, { count: choice.place.length })}
            // Not the note's field, which would cover the terms with a phone's keyboard.
            onOpenAutoFocus={(event) => {
              event.preventDefault()
              if (event.target instanceof HTMLElement) event.target.focus()
            }}
            onCloseAutoFocus={returnFocus}
          >
            <Confirmation choice={choice} onDecided={finish} />
          </DialogPanel>
        )}
      </Dialog.Root>
    </>
  )
  return { choose, dialog }
}
