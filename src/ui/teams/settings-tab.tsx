'use client'

import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm } from '../kit/dialog'
import { SaveForm } from '../kit/form'
import { NameField } from '../kit/typed-fields'
import { useDisabledReason } from '../shell/viewer'
import { useTeam } from './team'

export function TeamSettingsTab(): ReactNode {
  const t = useTranslations()
  const trpc = useTRPC()
  const router = useRouter()
  const { id, name, frozenAt } = useTeam()
  const disabledReason = useDisabledReason('administer')
  const rename = useMutation(trpc.teams.rename.mutationOptions())
  const remove = useMutation(trpc.teams.delete.mutationOptions({ onSuccess: () => router.replace('/app/teams') }))
  const consequences = t(frozenAt ? 'teams.delete.whileFrozen' : 'teams.delete.text')
  return (
    <>
      <Card title={t('agents.details')}>
        <SaveForm
          initial={{ name }}
          onSubmit={(values) => rename.mutateAsync({ id, ...values })}
          disabledReason={disabledReason}
        >
          <div className="grid sm:grid-cols-2">
            <NameField name="name" label={t('teams.name')} help={t('teams.nameHelp')} />
          </div>
        </SaveForm>
      </Card>
      <Card
        title={t('teams.delete.heading')}
        description={consequences}
        action={
          <Confirm
            danger
            trigger={<Button disabledReason={disabledReason}>{t('teams.delete.label')}</Button>}
            title={t('teams.delete.title', { name })}
            description={consequences}
            label={t('teams.delete.label')}
            onConfirm={() => remove.mutateAsync({ id })}
          />
        }
      />
    </>
  )
}
