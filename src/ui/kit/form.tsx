import clsx from 'clsx'
import { Check, Lock } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { type ReactNode, useState } from 'react'
import { type DefaultValues, type FieldValues, FormProvider, useForm } from 'react-hook-form'
import { useErrorText } from '../api/errors'
import { Button, type ButtonLook } from './button'
import { Notice } from './notice'

export interface FormProps<Values extends FieldValues> {
  initial: Values
  /** What it throws is shown. */
  onSubmit(values: Values): Promise<unknown>
  submitLabel: string
  submitLook?: ButtonLook
  /** Why this person may not use the form. */
  disabledReason?: string
  /** Shown beside the button once it has worked. */
  doneLabel?: string
  /** Empties the fields once it has worked. */
  clears?: boolean
  /** In a dialog. */
  cancel?: ReactNode
  children?: ReactNode
}

export function Form<Values extends FieldValues>(props: FormProps<Values>): ReactNode {
  const { initial, disabledReason, cancel } = props
  const form = useForm<Values>({ defaultValues: initial as DefaultValues<Values> })
  const errorText = useErrorText()
  const [outcome, setOutcome] = useState<'done' | { error: unknown }>()

  const submit = form.handleSubmit(async (values) => {
    setOutcome(undefined)
    try {
      await props.onSubmit(values)
      if (props.clears) form.reset()
      setOutcome('done')
    } catch (error) {
      setOutcome({ error })
    }
  })

  return (
    <FormProvider {...form}>
      {/* By POST, so that a password never lands in the address if it is sent before the script has loaded. */}
      <form
        method="post"
        noValidate
        onSubmit={submit}
        onChange={() => setOutcome(undefined)}
        className="grid grid-cols-1 gap-5"
      >
        <fieldset disabled={disabledReason !== undefined} className="grid min-w-0 grid-cols-1 gap-4 empty:hidden">
          {props.children}
        </fieldset>
        {typeof outcome === 'object' && (
          <Notice tone="bad" role="alert">
            {errorText(outcome.error)}
          </Notice>
        )}
        <div className={clsx('flex flex-wrap items-center gap-x-3 gap-y-2', cancel && 'justify-end max-sm:*:flex-1')}>
          {cancel}
          <Button
            type="submit"
            variant="primary"
            size="large"
            {...props.submitLook}
            busy={form.formState.isSubmitting}
            disabledReason={disabledReason}
          >
            {props.submitLabel}
          </Button>
          <Refusal reason={disabledReason} />
          {outcome === 'done' && props.doneLabel && (
            <span role="status" className="flex items-center gap-1.5 text-good">
              <Check />
              {props.doneLabel}
            </span>
          )}
        </div>
      </form>
    </FormProvider>
  )
}

/** A form of settings, which stays on its page. */
export function SaveForm<Values extends FieldValues>(props: Omit<FormProps<Values>, 'submitLabel'>): ReactNode {
  const t = useTranslations('common')
  return <Form submitLabel={t('save')} doneLabel={t('saved')} {...props} />
}

export function Refusal({ reason }: { reason?: string }): ReactNode {
  if (!reason) return null
  return (
    <span className="flex items-center gap-1.5 text-[13px] text-muted">
      <Lock className="size-3.5!" />
      {reason}
    </span>
  )
}
