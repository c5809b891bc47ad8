import { useTranslations } from 'next-intl'
import { Dialog } from 'radix-ui'
import { type ReactNode, useRef, useState } from 'react'
import { DialogPanel } from '../kit/dialog'
import { Notice } from '../kit/notice'
import { type Choice, Confirmation } from './confirmation'

/**
 * The confirmation holds its own copy of what was chosen, and outlives the card that opened it. So a list that moves
 * cannot change what a click decides, and whoever comes second is told.
 */
export function useDeciding(): { choose(choice: Choice): void; dialog: ReactNode } {
  const t = useTranslations('approvals')
  const [choice, setChoice] = useState<Choice>()
  const [decided, setDecided] = useState<Choice & { count: number }>()
  const opener = useRef<Element>(null)
  const outcome = useRef<HTMLDivElement>(null)

  const choose = (chosen: Choice): void => {
    opener.current = document.activeElement
    setChoice(chosen)
  }
  const finish = (count: number): void => {
    setDecided(choice && { ...choice, count })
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
            {t(`${decided.decision}.done`, { count: decided.count, host: decided.place[0].host })}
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
