'use client'

import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { type ReactNode, useState } from 'react'
import { useTRPC } from '../../api/client'
import { EVERY_PAGE } from '../../api/every-page'
import { useActorName } from '../../audit/actor'
import { ExactTime } from '../../format/time'
import { Badge } from '../../kit/badge'
import { Card } from '../../kit/card'
import { SaveForm } from '../../kit/form'
import { Notice } from '../../kit/notice'
import { Paged } from '../../kit/states'
import { type AgentRow, useAgent, useAgentRefusal } from '../agent'
import { PolicyChanges, sidesOf } from './policy-changes'
import { FurtherPolicyFields, MainPolicyFields } from './policy-fields'
import { type PolicyValues, toPolicy, toPolicyValues } from './policy-values'

function PolicyForm({ reload }: { reload(): void }): ReactNode {
  const t = useTranslations('policy')
  const agent = useAgent()
  // The version that the form shows, so that saving cannot undo a change that this person has not seen.
  const [shown, setShown] = useState<AgentRow>(agent)
  const [offerBoth] = useState(agent.policy.allowNetworks.length > 1)
  const setPolicy = useMutation(useTRPC().agents.setPolicy.mutationOptions({ onSuccess: setShown }))
  const save = (values: PolicyValues): Promise<unknown> =>
    setPolicy.mutateAsync({
      id: agent.id,
      policy: toPolicy(values, shown.policy),
      expectedVersion: shown.policyVersion,
    })
  return (
    <div className="grid grid-cols-1 gap-5 panel p-4 sm:p-6">
      {agent.policyVersion > shown.policyVersion && !setPolicy.isPending && (
        <Notice
          tone="warn"
          role="status"
          action={
            <button onClick={reload} className="underline">
              {t('showLatest')}
            </button>
          }
        >
          {t('changedMeanwhile')}
        </Notice>
      )}
      <SaveForm
        initial={toPolicyValues(shown.policy)}
        onSubmit={save}
        doneLabel={t('saved')}
        refusal={useAgentRefusal()}
      >
        <MainPolicyFields offerBoth={offerBoth} />
        <FurtherPolicyFields />
      </SaveForm>
    </div>
  )
}

function Versions(): ReactNode {
  const t = useTranslations('policy')
  const actorName = useActorName()
  const { id, policyVersion } = useAgent()
  const versions = useInfiniteQuery(useTRPC().agents.versions.infiniteQueryOptions({ id, limit: 10 }, EVERY_PAGE))
  return (
    <Card flush title={t('versions')} description={t('versionsHelp')}>
      <Paged query={versions} empty={null}>
        {(items) => (
          <ol className="divide-y">
            {items.map(({ version, policy, changes, actor, createdAt }) => (
              <li
                key={version}
                className="grid grid-cols-1 gap-x-10 gap-y-1.5 px-4 py-3 sm:px-5 lg:grid-cols-[15.25rem_minmax(0,1fr)]"
              >
                <div>
                  <p className="flex items-center gap-2 font-medium">
                    {t('version', { version })}
                    {version === policyVersion && <Badge tone="accent">{t('inForce')}</Badge>}
                  </p>
                  <p className="text-[13px] wrap-anywhere text-muted">
                    {actorName(actor)} · <ExactTime at={createdAt} />
                  </p>
                </div>
                <PolicyChanges {...(changes.length > 0 ? sidesOf(changes) : { after: policy })} />
              </li>
            ))}
          </ol>
        )}
      </Paged>
    </Card>
  )
}

export function PolicyTab(): ReactNode {
  const [loads, setLoads] = useState(0)
  return (
    <>
      <PolicyForm key={loads} reload={() => setLoads(loads + 1)} />
      <Versions key={`version-${useAgent().policyVersion}`} />
    </>
  )
}
