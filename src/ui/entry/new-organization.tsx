'use client'

import { useLocale, useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useTRPCClient } from '../api/client'
import { LinkButton } from '../kit/button'
import { Form } from '../kit/form'
import { NameField } from '../kit/typed-fields'
import { EntryStep } from './frame'

export function NewOrganizationPage(): ReactNode {
  const t = useTranslations()
  const language = useLocale()
  const api = useTRPCClient()
  const create = async (values: { name: string }): Promise<void> => {
    await api.organization.create.mutate({ ...values, language })
    window.location.replace('/app')
  }
  return (
    <EntryStep title={t('shell.newOrganization')} text={t('entry.newOrganization')}>
      <Form
        initial={{ name: '' }}
        onSubmit={create}
        submitLabel={t('entry.create')}
        cancel={
          <LinkButton size="large" href="/app">
            {t('common.cancel')}
          </LinkButton>
        }
      >
        <NameField name="name" label={t('entry.organizationName')} autoFocus />
      </Form>
    </EntryStep>
  )
}
