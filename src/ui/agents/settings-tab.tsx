'use client'

import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { EVERY_PAGE, useEveryPage } from '../api/every-page'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm } from '../kit/dialog'
import { type Option, SelectField } from '../kit/fields'
import { SaveForm } from '../kit/form'
import { NameField } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'
import { useAgent, useAgentRefusal } from './agent'

/** The linked person is always among them, also for a role that may not list people. */
function usePersonOptions(): Option[] {
  const { memberId, memberName } = useAgent()
  const enabled = !useRefusal('readAll')
  const query = useTRPC().members.list.infiniteQueryOptions({ limit: 200 }, { ...EVERY_PAGE, enabled })
  const members = useEveryPage(useInfiniteQuery(query))
  if (members) return members.map(({ id, name, email }) => ({ value: id, label: `${name} (${email})` }))
  return memberId ? [{ value: memberId, label: memberName ?? memberId }] : []
}

export function AgentSettingsTab(): ReactNode {
  const t = useTranslations('agents')
  const trpc = useTRPC()
  const { id, name, memberId } = useAgent()
  const refusal = useAgentRefusal()
  const people = usePersonOptions()
  const update = useMutation(trpc.agents.update.mutationOptions())
  const archive = useMutation(trpc.agents.archive.mutationOptions())
  return (
    <>
      <Card title={t('details')}>
        <SaveForm
          initial={{ name, memberId: memberId ?? '' }}
          onSubmit={(values) => update.mutateAsync({ id, name: values.name, memberId: values.memberId || null })}
          refusal={refusal}
        >
          <div className="grid gap-4 sm:grid-cols-2">
            <NameField name="name" label={t('name')} />
            <SelectField
              name="memberId"
              label={t('linkedPerson')}
              help={t('linkedPersonHelp')}
              options={[{ value: '', label: t('nobody') }, ...people]}
            />
          </div>
        </SaveForm>
      </Card>
      <Card
        title={t('archive.heading')}
        description={t('archive.text')}
        action={
          <Confirm
            danger
            trigger={<Button refusal={refusal}>{t('archive.label')}</Button>}
            title={t('archive.title', { name })}
            description={t('archive.text')}
            label={t('archive.label')}
            onConfirm={() => archive.mutateAsync({ id })}
          />
        }
      />
    </>
  )
}
