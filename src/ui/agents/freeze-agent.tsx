import { useMutation } from '@tanstack/react-query'
import { Play, Snowflake } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { mayFreezeAgent } from '@/core/roles'
import { useTRPC } from '../api/client'
import { ExposureDetails } from '../exposure/exposure'
import { Button } from '../kit/button'
import { Confirm } from '../kit/dialog'
import { useRefusal, useViewer } from '../shell/viewer'
import { useAgent } from './agent'

export function FreezeAgent(): ReactNode {
  const t = useTranslations('agents')
  const agent = useAgent()
  const { member } = useViewer()
  const action = agent.status === 'frozen' ? 'unfreeze' : 'freeze'
  const change = useMutation(useTRPC().agents[action].mutationOptions())
  const notAdmin = useRefusal('administer')
  const mayNotFreeze = member.role === 'member' ? t('onlyLinked') : notAdmin
  const refusal = action === 'unfreeze' ? notAdmin : mayFreezeAgent(member, agent) ? undefined : mayNotFreeze
  return (
    <Confirm
      // If someone else gets there first, an open dialog must not turn into its opposite.
      key={action}
      trigger={
        <Button refusal={refusal}>
          {action === 'freeze' ? <Snowflake /> : <Play />}
          {t(`${action}.label`)}
        </Button>
      }
      title={t(`${action}.title`, { name: agent.name })}
      description={t(`${action}.text`)}
      label={t(`${action}.label`)}
      danger={action === 'freeze'}
      onConfirm={() => change.mutateAsync({ id: agent.id })}
    >
      {action === 'freeze' && <ExposureDetails agentId={agent.id} />}
    </Confirm>
  )
}
