import { useMutation, useQuery } from '@tanstack/react-query'
import { useFormatter, useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useController } from 'react-hook-form'
import type { FrozenAgent, TransferView } from '@/features/transfers/router'
import { LIVE, useTRPC } from '../api/client'
import { useUsd } from '../format/usd'
import { Button } from '../kit/button'
import { FormDialog } from '../kit/dialog'
import { Choice } from '../kit/fields'
import { Notice } from '../kit/notice'
import { Loaded } from '../kit/states'
import { useRefusal, useViewer } from '../shell/viewer'

interface MarkValues {
  unfreezeAgentIds: string[]
}

/** The box stands for the agents that it named when it was ticked, and for none that were frozen since. */
function UnfreezeOffer({ agents }: { agents: FrozenAgent[] }): ReactNode {
  const t = useTranslations('transfers.mark')
  const format = useFormatter()
  const { field } = useController<MarkValues>({ name: 'unfreezeAgentIds' })
  const tickedIds = field.value as string[]
  const isTicked = tickedIds.length > 0
  const offered = agents.filter(({ id, mayUnfreeze }) => (isTicked ? tickedIds.includes(id) : mayUnfreeze))
  const staying = agents.filter((agent) => !agent.mayUnfreeze)
  const named = (some: FrozenAgent[]): { names: string; count: number } => ({
    names: format.list(some.map(({ name }) => name)),
    count: some.length,
  })
  return (
    <>
      {offered.length > 0 && (
        <Choice
          type="checkbox"
          className="wrap-anywhere"
          label={t('unfreeze', named(offered))}
          help={t('unfreezeHelp', { count: offered.length })}
          checked={isTicked}
          onChange={(event) => field.onChange(event.target.checked ? offered.map(({ id }) => id) : [])}
        />
      )}
      {staying.length > 0 && <Notice tone="warn">{t('staysFrozen', named(staying))}</Notice>}
    </>
  )
}

function FrozenAgents({ id }: { id: string }): ReactNode {
  const query = useQuery(useTRPC().transfers.frozenAgents.queryOptions({ id }, { ...LIVE, gcTime: 0 }))
  return <Loaded query={query}>{({ items }) => <UnfreezeOffer agents={items} />}</Loaded>
}

export function MarkExpected({ id, amountUsd }: TransferView): ReactNode {
  const t = useTranslations('transfers.mark')
  const usd = useUsd()
  const { restoredAt } = useViewer().organization
  const mark = useMutation(useTRPC().transfers.markExpected.mutationOptions())
  return (
    <FormDialog<MarkValues>
      trigger={
        <Button size="small" refusal={useRefusal('administer')}>
          {t('label')}
        </Button>
      }
      title={t('title', { amount: usd(amountUsd) })}
      description={t('text')}
      initial={{ unfreezeAgentIds: [] }}
      submitLabel={t('label')}
      onSubmit={(values) => mark.mutateAsync({ id, ...values })}
    >
      {restoredAt && <Notice tone="warn">{t('afterRestore')}</Notice>}
      <FrozenAgents id={id} />
    </FormDialog>
  )
}
