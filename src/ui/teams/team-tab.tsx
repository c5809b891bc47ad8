'use client'

import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useAllAgents } from '../agents/agent'
import { AgentLink } from '../agents/agent-link'
import { useTRPC } from '../api/client'
import { Badge } from '../kit/badge'
import { Card } from '../kit/card'
import { rulesHref } from '../rules/href'
import { toPersonOption, usePeople } from '../settings/people'
import { Caps } from './caps'
import { Roster } from './roster'
import { useTeam } from './team'

function Agents(): ReactNode {
  const t = useTranslations()
  const trpc = useTRPC()
  const { id, agents } = useTeam()
  const assign = useMutation(trpc.teams.assignAgent.mutationOptions())
  const remove = useMutation(trpc.teams.removeAgent.mutationOptions())
  const candidates = useAllAgents()
    ?.filter(({ status, team }) => status !== 'archived' && team?.id !== id)
    .map(({ id: value, name, team }) => ({
      value,
      label: team ? t('teams.agents.nowIn', { name, team: team.name }) : name,
    }))
  const entries = agents.map((agent) => ({
    ...agent,
    face: (
      <>
        <AgentLink agentId={agent.id} agentName={agent.name} />{' '}
        {agent.status === 'frozen' && <Badge tone="bad">{t('agents.status.frozen')}</Badge>}
      </>
    ),
  }))
  return (
    <Roster
      of="agents"
      entries={entries}
      candidates={candidates}
      onAdd={(agentId) => assign.mutateAsync({ id, agentId })}
      onRemove={(agentId) => remove.mutateAsync({ id, agentId })}
    />
  )
}

function People(): ReactNode {
  const trpc = useTRPC()
  const { id, members } = useTeam()
  const add = useMutation(trpc.teams.addMember.mutationOptions())
  const remove = useMutation(trpc.teams.removeMember.mutationOptions())
  const others = usePeople()?.filter((person) => !members.some((member) => member.id === person.id))
  return (
    <Roster
      of="people"
      entries={members}
      candidates={others?.map(toPersonOption)}
      onAdd={(memberId) => add.mutateAsync({ id, memberId })}
      onRemove={(memberId) => remove.mutateAsync({ id, memberId })}
    />
  )
}

export function TeamTab(): ReactNode {
  const t = useTranslations('teams')
  const { id, rules } = useTeam()
  return (
    <>
      <Card flush title={t('caps')}>
        <Caps rules={rules} rulesHref={rulesHref('team', id)} />
      </Card>
      <div className="grid grid-cols-1 items-start gap-4 md:grid-cols-2">
        <Agents />
        <People />
      </div>
    </>
  )
}
