import clsx from 'clsx'
import { useTranslations } from 'next-intl'
import { Dialog } from 'radix-ui'
import { type ReactElement, type ReactNode, useState } from 'react'
import type { FieldValues } from 'react-hook-form'
import { Button } from './button'
import { Form, type FormProps } from './form'

interface DialogPanelProps extends Dialog.DialogContentProps {
  title: string
  description: string
  wide?: boolean
}

export function DialogPanel({ title, description, wide, children, ...content }: DialogPanelProps): ReactNode {
  return (
    <Dialog.Portal>
      <Dialog.Overlay className="fixed inset-0 z-40 grid grid-cols-1 place-items-center overflow-y-auto bg-black/45 p-4">
        <Dialog.Content
          {...content}
          className={clsx('w-full panel p-5 shadow-xl outline-none sm:p-6', wide ? 'max-w-5xl self-start' : 'max-w-md')}
        >
          <Dialog.Title className="text-base font-semibold wrap-anywhere">{title}</Dialog.Title>
          <Dialog.Description className="mt-1 mb-5 wrap-anywhere text-muted">{description}</Dialog.Description>
          {children}
        </Dialog.Content>
      </Dialog.Overlay>
    </Dialog.Portal>
  )
}

export function CancelButton(): ReactNode {
  const t = useTranslations('common')
  return (
    <Dialog.Close asChild>
      <Button size="large">{t('cancel')}</Button>
    </Dialog.Close>
  )
}

interface FormDialogProps<Values extends FieldValues> extends Omit<FormProps<Values>, 'onSubmit' | 'cancel'> {
  trigger: ReactElement
  title: string
  description: string
  /** For a long form. */
  wide?: boolean
  onSubmit(values: Values): Promise<unknown>
  /** Takes the form's place once it is given: a secret that is shown once, say. Without it, success closes. */
  result?: { content: ReactNode; onClose(): void }
}

export function FormDialog<Values extends FieldValues>(props: FormDialogProps<Values>): ReactNode {
  const { trigger, title, description, wide, result, onSubmit, ...form } = props
  const t = useTranslations('common')
  const [open, setOpen] = useState(false)

  const toggle = (opens: boolean): void => {
    setOpen(opens)
    if (!opens) result?.onClose()
  }
  const submit = async (values: Values): Promise<void> => {
    await onSubmit(values)
    if (!result) setOpen(false)
  }

  return (
    <Dialog.Root open={open} onOpenChange={toggle}>
      <Dialog.Trigger asChild>{trigger}</Dialog.Trigger>
      {/* A stray click must not lose what is shown only once, or took long to fill in. */}
      <DialogPanel
        title={title}
        description={description}
        wide={wide}
        onInteractOutside={(event) => (wide || result?.content) && event.preventDefault()}
      >
        {result?.content ? (
          <div className="grid grid-cols-1 gap-4">
            {result.content}
            <Button variant="primary" className="justify-self-end" onClick={() => toggle(false)}>
              {t('done')}
            </Button>
          </div>
        ) : (
          <Form {...form} onSubmit={submit} cancel={<CancelButton />} />
        )}
      </DialogPanel>
    </Dialog.Root>
  )
}

interface ConfirmProps {
  trigger: ReactElement
  title: string
  description: string
  label: string
  danger?: boolean
  onConfirm(): Promise<unknown>
  /** What to know before confirming. */
  children?: ReactNode
}

export function Confirm({ label, danger, onConfirm, ...dialog }: ConfirmProps): ReactNode {
  const variant = danger ? 'danger' : 'primary'
  return <FormDialog {...dialog} initial={{}} submitLabel={label} submitLook={{ variant }} onSubmit={onConfirm} />
}
