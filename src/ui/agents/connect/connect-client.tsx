import { useMutation } from '@tanstack/react-query'
import { KeyRound } from 'lucide-react'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import { type ReactNode, useRef } from 'react'
import { paysFromWallet } from '@/rails/policy'
import { useTRPC } from '../../api/client'
import { useErrorText } from '../../api/errors'
import { Button } from '../../kit/button'
import { CodeBlock } from '../../kit/copy'
import { Notice } from '../../kit/notice'
import { Aside, inlineCode } from '../../kit/prose'
import { Segments } from '../../kit/segments'
import { Waiting } from '../../kit/waiting'
import { useAgent, useAgentDisabledReason } from '../agent'
import { CLIENT_IDS, type ClientId, MCP_CLIENTS, type McpClient, toDoctorCommand } from './snippets'
import { useRemembered } from './use-remembered'
import type { Setup } from './use-setup'

function CreateKey({ name, hasKey, setKey }: Setup & { name: string }): ReactNode {
  const t = useTranslations('connect.client')
  const errorText = useErrorText()
  const { id: agentId, liveKeyCount } = useAgent()
  const disabledReason = useAgentDisabledReason()
  const container = useRef<HTMLDivElement>(null)
  const create = useMutation(
    useTRPC().agents.keys.create.mutationOptions({ gcTime: 0, onSuccess: ({ key }) => setKey(key) }),
  )
  const createKey = (): void => {
    // The button is about to go.
    container.current?.focus()
    create.mutate({ agentId, name })
  }
  const isFirst = liveKeyCount === 0
  const keys = (chunks: ReactNode): ReactNode => (
    <Link href={`/app/agents/${agentId}/keys`} className="link">
      {chunks}
    </Link>
  )
  return (
    <div ref={container} tabIndex={-1} className="grid grid-cols-1 gap-3 outline-none">
      {hasKey ? (
        <Notice tone="warn" role="status">
          {t('keyShown')}
        </Notice>
      ) : (
        <>
          {!isFirst && <p className="text-muted">{t.rich('keyGone', { keys })}</p>}
          <Button
            variant={isFirst ? 'primary' : 'secondary'}
            className="w-fit"
            busy={create.isPending}
            disabledReason={disabledReason}
            onClick={createKey}
          >
            <KeyRound />
            {t(isFirst ? 'createKey' : 'anotherKey')}
          </Button>
        </>
      )}
      {create.error && (
        <Notice tone="bad" role="alert">
          {errorText(create.error)}
        </Notice>
      )}
    </div>
  )
}

function Snippets({ clientId, connection, hasPath }: Setup & { clientId: ClientId }): ReactNode {
  const t = useTranslations('connect')
  const { isConnected, policy, walletAddress } = useAgent()
  const client: McpClient = MCP_CLIENTS[clientId]
  return (
    <>
      {!hasPath && <Notice>{t('client.noPath')}</Notice>}
      {!walletAddress && paysFromWallet(policy.methods) && <Notice>{t('client.noWallet')}</Notice>}
      <div className="grid grid-cols-1 gap-1.5">
        <CodeBlock
          label={client.file ? t('client.addTo', { file: client.file }) : t('terminal')}
          code={client.snippet(connection)}
        />
        <Aside>{t.rich(`client.notes.${clientId}`, { code: inlineCode })}</Aside>
      </div>
      <CodeBlock
        label={t('client.instructionsIn', { place: client.instructionsFile ?? t('client.project') })}
        code={t('client.instructions')}
      />
      <CodeBlock label={t('ask')} code={t('client.question')} />
      <div role="status">
        {isConnected ? <Notice tone="good">{t('client.connected')}</Notice> : <Waiting>{t('client.waiting')}</Waiting>}
      </div>
      <details>
        <summary className="w-fit font-medium text-muted hover:text-ink">{t('doctor.title')}</summary>
        <p className="my-3 text-muted">{t('doctor.text')}</p>
        <CodeBlock label={t('terminal')} code={toDoctorCommand(connection)} />
      </details>
    </>
  )
}

export function ConnectClient(setup: Setup): ReactNode {
  const t = useTranslations('connect.client')
  const { liveKeyCount } = useAgent()
  const [remembered, remember] = useRemembered('mcp-client')
  const clientId = CLIENT_IDS.find((id) => id === remembered) ?? 'claudeCode'
  return (
    <>
      <div className="max-sm:*:grid max-sm:*:w-full max-sm:*:grid-cols-2">
        <Segments
          label={t('label')}
          value={clientId}
          options={CLIENT_IDS.map((value) => ({ value, label: MCP_CLIENTS[value].name }))}
          onChange={remember}
        />
      </div>
      <CreateKey {...setup} name={MCP_CLIENTS[clientId].name} />
      {(setup.hasKey || liveKeyCount > 0) && <Snippets {...setup} clientId={clientId} />}
    </>
  )
}
