import { useLocale, useTranslations } from 'next-intl'
import { type ReactNode, useEffect } from 'react'
import { get, useFormContext } from 'react-hook-form'
import { hasBadChecksum, isAddress, isPayableAddress, isTokenAddress, payeeIdSchema } from '@/chains/addresses'
import { parseHostEntry } from '@/core/hosts'
import { parseUsd, pointMayGroupThousands } from '@/core/money'
import { parsePathPrefix } from '@/core/paths'
import { type FieldProps, LinesField, TextField, type TextFieldProps } from './fields'
import { splitEntries, tidyEntries, tidyHost, tidyUsd } from './typed-values'

// Fields that take values as people type or paste them, and say in their language what is wrong with one.

type Props = TextFieldProps & { optional?: boolean }

export const SECRET_INPUT = { spellCheck: false, autoCapitalize: 'none', className: 'font-mono' }

export function FilledField({ optional, check, ...props }: Props): ReactNode {
  const t = useTranslations('fields')
  const ifBlank = optional ? undefined : t('required')
  return <TextField {...props} check={(text) => (text.trim() ? check?.(text) : ifBlank)} />
}

export function NameField(props: Props): ReactNode {
  return <FilledField maxLength={80} {...props} />
}

export function EmailField(props: Partial<Props>): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined => (/^\S+@\S+\.\S+$/.test(text.trim()) ? undefined : t('badEmail'))
  return <FilledField name="email" label={t('email')} type="email" autoComplete="email" check={check} {...props} />
}

export function UsdField({ check, ...props }: Props): ReactNode {
  const t = useTranslations('fields.usd')
  const { name } = props
  const { formState, getValues, setValue } = useFormContext()
  const pointGroups = useLocale() === 'es'
  const isAmbiguous = (text: string): boolean => pointGroups && pointMayGroupThousands(text)
  // The field must never write what it would ask about, so 1.125 gets a fourth decimal.
  const spell = (usd: string): string => (isAmbiguous(usd) ? `${usd}0` : usd)
  const stored: string = get(formState.defaultValues, name, '')
  const shown = spell(stored)
  useEffect(() => {
    if (shown !== stored && getValues(name) === stored) setValue(name, shown)
  }, [name, stored, shown, getValues, setValue])

  const isUsd = (text: string): string | undefined => {
    if (isAmbiguous(text))
      return t('ambiguousPoint', { thousands: text.replace(/\D/g, ''), decimals: spell(tidyUsd(text)) })
    const parsed = parseUsd(text)
    return 'problem' in parsed ? t(parsed.problem) : check?.(text)
  }
  const tidy = (text: string): string => (isAmbiguous(text) ? text : spell(tidyUsd(text)))
  return <FilledField prefix="$" inputMode="decimal" className="tabular-nums" check={isUsd} tidy={tidy} {...props} />
}

export function CountField({
  min = 1,
  max,
  ...props
}: Omit<Props, 'check'> & { min?: number; max: number }): ReactNode {
  const t = useTranslations('fields')
  const inRange = (text: string): string | undefined => {
    if (/^\d+([.,\s]\d{3})+$/.test(text.trim())) return t('groupedCount', { digits: text.replace(/\D/g, '') })
    const fits = /^\d+$/.test(text.trim()) && Number(text) >= min && Number(text) <= max
    return fits ? undefined : t('badCount', { min, max })
  }
  return <FilledField inputMode="numeric" className="tabular-nums" {...props} check={inRange} />
}

function addressError(text: string): 'privateKey' | 'badAddress' | 'badChecksum' | undefined {
  if (/^(0x)?[0-9a-f]{64}$/i.test(text.trim())) return 'privateKey'
  if (hasBadChecksum(text.trim())) return 'badChecksum'
  return isAddress(text.trim()) ? undefined : 'badAddress'
}

export function AddressField(props: Props): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined => {
    const error = addressError(text)
    if (error) return t(error)
    if (isTokenAddress(text.trim())) return t('tokenAddress')
    return isPayableAddress(text.trim()) ? undefined : t('burnAddress')
  }
  return <FilledField placeholder="0x…" spellCheck={false} className="font-mono" check={check} {...props} />
}

/** Any address, a Stripe customer or a merchant. */
export function PayeeField(props: Props): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined => {
    const error = addressError(text)
    if (error && error !== 'badAddress') return t(error)
    return payeeIdSchema.safeParse(text).success ? undefined : t('badPayee')
  }
  return <FilledField spellCheck={false} autoCapitalize="none" className="font-mono" check={check} {...props} />
}

export function ExactHostField(props: Props): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined => {
    const host = parseHostEntry(text)
    return host && !host.startsWith('*') ? undefined : t('badExactHost')
  }
  return <FilledField placeholder="api.example.com" autoCapitalize="none" check={check} tidy={tidyHost} {...props} />
}

/** It may lack its scheme. */
export function UrlField(props: Props): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined =>
    /^(https?:\/\/|(?![a-z]+:\/\/))[^\s/*]+(\/.*)?$/i.test(text.trim()) ? undefined : t('badUrl')
  return <FilledField inputMode="url" spellCheck={false} autoCapitalize="none" check={check} {...props} />
}

const LISTS = {
  hosts: { parse: parseHostEntry, error: 'badHost', placeholder: 'api.example.com\n*.example.org' },
  paths: { parse: parsePathPrefix, error: 'badPath', placeholder: '/v1/data' },
} as const

export function ListField({ of, ...props }: FieldProps & { of: keyof typeof LISTS }): ReactNode {
  const t = useTranslations('fields')
  const { parse, error, placeholder } = LISTS[of]
  const check = (text: string): string | undefined => {
    const entry = splitEntries(text).find((typed) => !parse(typed))
    return entry && t(error, { entry })
  }
  return (
    <LinesField
      {...props}
      placeholder={placeholder}
      check={check}
      tidy={(text) => tidyEntries(text, parse).join('\n')}
    />
  )
}
