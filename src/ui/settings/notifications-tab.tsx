'use client'

import { useMutation, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { LIVE, useTRPC } from '../api/client'
import { LANGUAGE_NAMES, LOCALES } from '../i18n/locales'
import { Card } from '../kit/card'
import { SelectField } from '../kit/fields'
import { SaveForm } from '../kit/form'
import { Loaded } from '../kit/states'
import { Permitted } from '../shell/permitted'
import { useRefusal, useViewer } from '../shell/viewer'
import { EmailCard, SlackCard } from './channels'

function Channels(): ReactNode {
  return (
    <Loaded query={useQuery(useTRPC().notifications.get.queryOptions(undefined, LIVE))}>
      {(channels) => (
        <>
          <SlackCard {...channels} />
          <EmailCard {...channels} />
        </>
      )}
    </Loaded>
  )
}

function LanguageCard(): ReactNode {
  const t = useTranslations()
  const { language } = useViewer().organization
  const update = useMutation(useTRPC().organization.update.mutationOptions())
  return (
    <Card title={t('notifications.language.title')} description={t('notifications.language.text')}>
      <SaveForm initial={{ language }} onSubmit={(values) => update.mutateAsync(values)} refusal={useRefusal('own')}>
        <div className="sm:max-w-64">
          <SelectField
            name="language"
            label={t('shell.language')}
            options={LOCALES.map((value) => ({ value, label: LANGUAGE_NAMES[value] }))}
          />
        </div>
      </SaveForm>
    </Card>
  )
}

export function NotificationsTab(): ReactNode {
  return (
    <Permitted permission="readAll">
      <Channels />
      <LanguageCard />
    </Permitted>
  )
}
