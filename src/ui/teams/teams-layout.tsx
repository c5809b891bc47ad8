'use client'

import { useMutation } from '@tanstack/react-query'
import { Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { useWatch } from 'react-hook-form'
import { useTRPC } from '../api/client'
import { FormDialog } from '../kit/dialog'
import { SelectField } from '../kit/fields'
import { Page } from '../kit/page'
import { Tabs } from '../kit/tabs'
import { NameField, UsdField } from '../kit/typed-fields'
import { previewOf, type RuleValues, toRuleInput, toRuleValues } from '../rules/editor/rule-values'
import { type TemplateName, TEMPLATES, TEMPLATES_BY_SCOPE } from '../rules/editor/templates'
import { rulesHref } from '../rules/href'
import { RuleSentence } from '../rules/sentence'
import { AdminButton } from '../shell/permitted'

interface Values {
  name: string
  template: TemplateName | ''
  maxUsd: string
}

const INITIAL: Values = { name: '', template: 'teamCap', maxUsd: toRuleValues(TEMPLATES.teamCap).limit.maxUsd }

function firstRuleOf({ template, maxUsd }: Values): RuleValues | undefined {
  if (!template) return undefined
  const rule = toRuleValues(TEMPLATES[template])
  return { ...rule, limit: { ...rule.limit, maxUsd } }
}

function FirstCapFields(): ReactNode {
  const t = useTranslations()
  const rule = firstRuleOf(useWatch() as Values)
  const draft = rule && previewOf(rule)
  const templates = TEMPLATES_BY_SCOPE.team.map((value) => ({ value, label: t(`rules.templates.${value}`) }))
  return (
    <>
      <SelectField
        name="template"
        label={t('teams.template')}
        options={[...templates, { value: '', label: t('teams.noTemplate') }]}
      />
      {rule && <UsdField name="maxUsd" label={t('teams.cap')} help={draft && <RuleSentence rule={draft} />} />}
    </>
  )
}

function NewTeam(): ReactNode {
  const t = useTranslations('teams')
  const router = useRouter()
  const create = useMutation(useTRPC().teams.create.mutationOptions())
  const submit = async (values: Values): Promise<void> => {
    const rule = firstRuleOf(values)
    const { id } = await create.mutateAsync({ name: values.name, rules: rule ? [toRuleInput(rule)] : [] })
    router.push(`/app/teams/${id}`)
  }
  return (
    <FormDialog
      trigger={
        <AdminButton variant="primary">
          <Plus />
          {t('new')}
        </AdminButton>
      }
      title={t('new')}
      description={t('newHelp')}
      initial={INITIAL}
      submitLabel={t('create')}
      onSubmit={submit}
    >
      <NameField name="name" label={t('name')} />
      <FirstCapFields />
    </FormDialog>
  )
}

export function TeamsLayout({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations()
  const tabs = [
    { href: '/app/teams', label: t('teams.tabs.budgets') },
    { href: rulesHref('org'), label: t('rules.titles.org') },
  ]
  return (
    <Page title={t('shell.pages.teams')} description={t('teams.description')} actions={<NewTeam />}>
      <Tabs label={t('shell.pages.teams')} tabs={tabs} />
      {children}
    </Page>
  )
}
