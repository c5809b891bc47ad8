import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH } from '@/core/passwords'
import { TextField } from '../kit/fields'

export function PasswordField({ name, label }: { name: string; label: string }): ReactNode {
  const t = useTranslations('fields')
  const check = (text: string): string | undefined => (text ? undefined : t('required'))
  return <TextField name={name} label={label} type="password" autoComplete="current-password" check={check} />
}

export function NewPasswordField({ name, label }: { name: string; label: string }): ReactNode {
  const t = useTranslations('entry')
  const help = t('passwordLength', { min: MIN_PASSWORD_LENGTH, max: MAX_PASSWORD_LENGTH })
  const check = ({ length }: string): string | undefined =>
    length < MIN_PASSWORD_LENGTH || length > MAX_PASSWORD_LENGTH ? help : undefined
  return <TextField name={name} label={label} type="password" autoComplete="new-password" help={help} check={check} />
}
