import { Check, X } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { type ReactNode, useEffect, useEffectEvent } from 'react'
import { Deadline } from '../format/time'
import { Button } from '../kit/button'
import { CancelButton } from '../kit/dialog'
import { setFilter, useChoiceFilter } from '../kit/filters'
import { Form, Refusal } from '../kit/form'
import { NameField } from '../kit/typed-fields'
import { useDisabledReason } from '../shell/viewer'

// What deciding a held payment and deciding a mandate have in common.

const DECISIONS = ['approve', 'deny'] as const
export type Decision = (typeof DECISIONS)[number]

const MAX_NOTE_CHARACTERS = 500

interface VerdictButtonsProps {
  expiresAt: string
  labels: Record<Decision, string>
  onChoose(decision: Decision): void
}

export function VerdictButtons({ expiresAt, labels, onChoose }: VerdictButtonsProps): ReactNode {
  const t = useTranslations('approvals')
  const disabledReason = useDisabledReason('administer')
  return (
    <div className="flex flex-wrap items-center justify-between gap-x-3 gap-y-2">
      <div className="text-muted">
        {t.rich('expires', { when: () => <Deadline at={expiresAt} /> })}
        <Refusal reason={disabledReason} />
      </div>
      <div className="grid grid-cols-2 gap-2 max-sm:w-full">
        <Button size="large" disabledReason={disabledReason} onClick={() => onChoose('deny')}>
          <X />
          {labels.deny}
        </Button>
        <Button size="large" variant="primary" disabledReason={disabledReason} onClick={() => onChoose('approve')}>
          <Check />
          {labels.approve}
        </Button>
      </div>
    </div>
  )
}

/** Opens the confirmation that a link in a message asks for, once. Only the confirmation decides. */
export function LinkedChoice({ onChoose }: Pick<VerdictButtonsProps, 'onChoose'>): ReactNode {
  const decision = useChoiceFilter('choice', DECISIONS)
  const mayDecide = useDisabledReason('administer') === undefined
  const choose = useEffectEvent(onChoose)
  useEffect(() => {
    if (!decision) return
    setFilter('choice', '')
    if (mayDecide) choose(decision)
  }, [decision, mayDecide])
  return null
}

export function NoteField(): ReactNode {
  const t = useTranslations('approvals')
  return <NameField optional name="note" label={t('noteLabel')} maxLength={MAX_NOTE_CHARACTERS} />
}

interface VerdictFormProps {
  decision: Decision
  label: string
  onSubmit(note: string): Promise<unknown>
  children: ReactNode
}

export function VerdictForm({ decision, label, onSubmit, children }: VerdictFormProps): ReactNode {
  return (
    <Form
      initial={{ note: '' }}
      onSubmit={({ note }) => onSubmit(note)}
      submitLabel={label}
      submitLook={{ variant: decision === 'approve' ? 'primary' : 'danger' }}
      cancel={<CancelButton />}
    >
      {children}
      <NoteField />
    </Form>
  )
}
