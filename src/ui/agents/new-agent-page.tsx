'use client'

import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { FieldGroup } from '../kit/field-group'
import { Form } from '../kit/form'
import { Page } from '../kit/page'
import { NameField } from '../kit/typed-fields'
import { useDisabledReason } from '../shell/viewer'
import { LinkFields } from './link-fields'
import { MainPolicyFields } from './policy/policy-fields'
import { STARTING_POLICY, toPolicy, toPolicyValues } from './policy/policy-values'

const INITIAL = { name: '', teamId: '', memberId: '', ...toPolicyValues(STARTING_POLICY) }

export function NewAgentPage(): ReactNode {
  const t = useTranslations()
  const router = useRouter()
  const create = useMutation(useTRPC().agents.create.mutationOptions())

  const submit = async ({ name, teamId, memberId, ...values }: typeof INITIAL): Promise<void> => {
    const { id } = await create.mutateAsync({
      name,
      teamId: teamId || undefined,
      memberId: memberId || undefined,
      policy: toPolicy(values, STARTING_POLICY),
    })
    // A card needs neither a key nor a wallet.
    const hasOnlyCards = values.methods.join() === 'stripe.card'
    router.push(`/app/agents/${id}/${hasOnlyCards ? 'cards' : 'connect'}`)
  }

  return (
    <Page title={t('agents.new')} back={{ href: '/app/agents', label: t('shell.pages.agents') }}>
      <div className="panel p-4 sm:p-6">
        <Form
          initial={INITIAL}
          onSubmit={submit}
          submitLabel={t('agents.create')}
          disabledReason={useDisabledReason('administer')}
        >
          <FieldGroup title={t('facts.agent')} help={t('agents.identity')}>
            <NameField name="name" label={t('agents.name')} placeholder="research-assistant" autoFocus />
            <LinkFields />
          </FieldGroup>
          <MainPolicyFields />
        </Form>
      </div>
    </Page>
  )
}
