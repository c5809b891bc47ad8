import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useWatch } from 'react-hook-form'
import { type Role, ROLES } from '@/core/roles'
import { SelectField } from '../kit/fields'

export function RoleField(): ReactNode {
  const t = useTranslations()
  const role = useWatch<{ role: Role }, 'role'>({ name: 'role' })
  const options = ROLES.map((value) => ({ value, label: t(`roles.${value}.title`) }))
  return <SelectField name="role" label={t('people.role')} help={t(`roles.${role}.text`)} options={options} />
}
