import clsx from 'clsx'
import { ChevronDown } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { type ComponentProps, type ReactNode, useId } from 'react'
import { type RegisterOptions, useFormContext, useFormState } from 'react-hook-form'

export interface FieldProps {
  name: string
  label: string
  help?: ReactNode
  /** Gives what is wrong with the text, if anything. */
  check?(text: string): string | undefined
  /** Respells the text as it will be saved, when the field is left. */
  tidy?(text: string): string
}

type Wiring = ReturnType<ReturnType<typeof useFormContext>['register']> & {
  id: string
  'aria-invalid': boolean
  'aria-describedby': string
}

/** A browser gives a half-filled date or time as an empty value, which would be taken for a field left blank. */
function isHalfFilled(input: HTMLElement | null): boolean {
  return input instanceof HTMLInputElement && /date|time/.test(input.type) && input.validity.badInput
}

function Field({
  name,
  label,
  help,
  check,
  tidy,
  children,
}: FieldProps & { children(wiring: Wiring): ReactNode }): ReactNode {
  const t = useTranslations('fields')
  const id = useId()
  const { register, getFieldState, getValues, setValue } = useFormContext()
  const error = getFieldState(name, useFormState({ name })).error?.message
  const rules: RegisterOptions = {
    validate: (text?: string) => (isHalfFilled(document.getElementById(id)) ? t('halfFilled') : check?.(text ?? '')),
    onBlur: () => tidy && setValue(name, tidy(getValues(name))),
  }
  return (
    <div className="min-w-0">
      <label htmlFor={id} className="mb-1.5 block font-medium">
        {label}
      </label>
      {children({ ...register(name, rules), id, 'aria-invalid': Boolean(error), 'aria-describedby': `${id}-note` })}
      <p
        id={`${id}-note`}
        aria-live="polite"
        className={clsx('mt-1.5 text-[13px] wrap-anywhere empty:hidden', error ? 'text-bad' : 'text-muted')}
      >
        {error ?? help}
      </p>
    </div>
  )
}

export type TextFieldProps = FieldProps & Omit<ComponentProps<'input'>, 'name'>

export function TextField({ name, label, help, check, tidy, prefix, className, ...input }: TextFieldProps): ReactNode {
  return (
    <Field {...{ name, label, help, check, tidy }}>
      {(wiring) => (
        <div className="relative flex items-center">
          {prefix && <span className="pointer-events-none absolute left-3 text-muted">{prefix}</span>}
          <input autoComplete="off" {...input} {...wiring} className={clsx('control', prefix && 'pl-7', className)} />
        </div>
      )}
    </Field>
  )
}

export function LinesField({ placeholder, ...field }: FieldProps & { placeholder?: string }): ReactNode {
  return (
    <Field {...field}>
      {(wiring) => (
        <textarea
          {...wiring}
          placeholder={placeholder}
          spellCheck={false}
          autoCapitalize="none"
          className="block field-sizing-content max-h-72 min-h-20! control font-mono"
        />
      )}
    </Field>
  )
}

export interface Option {
  value: string
  label: string
}

export function Select({ options, className, ...select }: ComponentProps<'select'> & { options: Option[] }): ReactNode {
  return (
    <div className={clsx('relative flex min-w-0 items-center', className)}>
      <select {...select} className="control appearance-none truncate pr-8">
        {options.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown className="pointer-events-none absolute right-2.5 text-muted" />
    </div>
  )
}

export function SelectField({ options, ...field }: FieldProps & { options: Option[] }): ReactNode {
  return <Field {...field}>{(wiring) => <Select {...wiring} options={options} />}</Field>
}

export const CHOICE_CARD =
  'rounded-lg border border-line-strong p-3 has-checked:border-accent has-checked:bg-accent-soft/40'

interface ChoiceProps extends ComponentProps<'input'> {
  type: 'checkbox' | 'radio'
  label: string
  help?: string
}

export function Choice({ label, help, className, ...input }: ChoiceProps): ReactNode {
  const id = useId()
  return (
    <label className={clsx('flex cursor-pointer gap-2.5 has-disabled:cursor-not-allowed thumb:py-3', className)}>
      <input
        {...input}
        aria-labelledby={id}
        aria-describedby={`${id}-help`}
        className="mt-0.5 size-4 shrink-0 accent-accent thumb:mt-0 thumb:size-5"
      />
      <span>
        <span id={id} className="font-medium">
          {label}
        </span>
        <span id={`${id}-help`} className="block text-[13px] text-muted">
          {help}
        </span>
      </span>
    </label>
  )
}

export function CheckboxField({ name, ...choice }: { name: string; label: string; help?: string }): ReactNode {
  return <Choice type="checkbox" {...choice} {...useFormContext().register(name)} />
}
