'use client'

import { useMutation, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { type Outputs, useTRPC, useTRPCClient } from '../api/client'
import { RelativeTime } from '../format/time'
import { Badge } from '../kit/badge'
import { LinkButton } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm, FormDialog } from '../kit/dialog'
import { Fact, Facts } from '../kit/facts'
import { LinesField } from '../kit/fields'
import { Notice } from '../kit/notice'
import { Loaded } from '../kit/states'
import { Step, Steps } from '../kit/steps'
import { FilledField, SECRET_INPUT } from '../kit/typed-fields'
import type { Outcome } from '../kit/use-confirming'
import { TestActions } from '../settings/test-actions'
import { OwnerButton, Permitted } from '../shell/permitted'

function ConnectCdp({ isConnected }: { isConnected: boolean }): ReactNode {
  const t = useTranslations('cdp.connect')
  const fields = useTranslations('fields')
  const connect = useMutation(useTRPC().cdp.connect.mutationOptions({ gcTime: 0 }))
  const label = t(isConnected ? 'replace' : 'label')
  return (
    <FormDialog
      trigger={<OwnerButton variant={isConnected ? 'secondary' : 'primary'}>{label}</OwnerButton>}
      title={label}
      description={t(isConnected ? 'replaceText' : 'text')}
      initial={{ apiKeyId: '', apiKeySecret: '', walletSecret: '' }}
      submitLabel={label}
      onSubmit={(credentials) => connect.mutateAsync(credentials)}
    >
      <FilledField {...SECRET_INPUT} name="apiKeyId" label={t('apiKeyId')} />
      <LinesField
        name="apiKeySecret"
        label={t('apiKeySecret')}
        help={t('apiKeySecretHelp')}
        check={(text) => (text.trim() ? undefined : fields('required'))}
      />
      <FilledField {...SECRET_INPUT} name="walletSecret" label={t('walletSecret')} placeholder="MIG…" />
    </FormDialog>
  )
}

type Setup = Outputs['cdp']['get']

function Disconnect({ agents }: Pick<Setup, 'agents'>): ReactNode {
  const t = useTranslations('cdp.disconnect')
  const disconnect = useMutation(useTRPC().cdp.disconnect.mutationOptions())
  return (
    <Confirm
      danger
      trigger={<OwnerButton>{t('label')}</OwnerButton>}
      title={t('title')}
      description={t('text', { count: agents })}
      label={t('label')}
      onConfirm={() => disconnect.mutateAsync()}
    />
  )
}

function useCheck(): () => Promise<Outcome> {
  const t = useTranslations()
  const api = useTRPCClient()
  return async () => {
    const { apiKey, walletSecret } = await api.cdp.check.query()
    if (apiKey !== 'ok') return { tone: 'bad', text: t(`errors.${apiKey}`) }
    if (walletSecret === 'ok') return { tone: 'good', text: t('cdp.check.ok') }
    if (walletSecret === 'untested') return { tone: 'warn', text: t('cdp.check.untested') }
    return { tone: 'bad', text: `${t('cdp.check.cannotSign')} ${t(`errors.${walletSecret}`)}` }
  }
}

function ConnectionCard({ connection, agents }: Setup): ReactNode {
  const t = useTranslations('cdp')
  const check = useCheck()
  const badge = <Badge tone={connection ? 'good' : 'neutral'}>{t(connection ? 'connected' : 'notConnected')}</Badge>
  return (
    <Card title="Coinbase CDP" description={t('text')} action={badge}>
      {connection ? (
        <div className="grid grid-cols-1 gap-4">
          <Facts>
            <Fact label={t('facts.key')}>
              <span className="font-mono text-[13px]">{connection.keyHint}</span>
            </Fact>
            <Fact label={t('facts.saved')}>
              <RelativeTime at={connection.connectedAt} />
            </Fact>
            <Fact label={t('facts.usedBy')}>{t('agentCount', { count: agents })}</Fact>
          </Facts>
          <TestActions key={connection.connectedAt} label={t('check.label')} test={check}>
            <Disconnect agents={agents} />
          </TestActions>
        </div>
      ) : (
        agents > 0 && <Notice tone="bad">{t('stranded', { count: agents })}</Notice>
      )}
    </Card>
  )
}

function SetupSteps({ connection, agents }: Setup): ReactNode {
  const t = useTranslations('cdp.steps')
  return (
    <Steps>
      <Step title={t('credentials.title')} text={t('credentials.text')} done={connection !== null}>
        <Notice tone="warn">{t('credentials.advice')}</Notice>
        <div>
          <ConnectCdp isConnected={connection !== null} />
        </div>
      </Step>
      <Step title={t('agents.title')} text={t('agents.text')} done={agents > 0}>
        <Notice>{t('agents.advice')}</Notice>
        <LinkButton href="/app/agents" className="w-fit">
          {t('agents.open')}
        </LinkButton>
      </Step>
    </Steps>
  )
}

function CdpSetup(): ReactNode {
  return (
    <Loaded query={useQuery(useTRPC().cdp.get.queryOptions())}>
      {(setup) => (
        <>
          <ConnectionCard {...setup} />
          <SetupSteps {...setup} />
        </>
      )}
    </Loaded>
  )
}

export function CdpTab(): ReactNode {
  return (
    <Permitted permission="readAll">
      <CdpSetup />
    </Permitted>
  )
}
