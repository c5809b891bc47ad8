'use client'

import clsx from 'clsx'
import { Check, Download } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { type ReactNode, useId, useState } from 'react'
import { TONES } from '../../kit/badge'
import { buttonClass } from '../../kit/button'
import { CodeBlock } from '../../kit/copy'
import { Notice } from '../../kit/notice'
import { Segments } from '../../kit/segments'
import { useViewer } from '../../shell/viewer'
import { useAgent } from '../agent'
import { NewKey } from '../new-key'
import { WalletForm } from '../wallet-tab'
import { MCP_CLIENTS, MCP_FILE, type McpClient, quoteForShell } from './snippets'

type ClientName = keyof typeof MCP_CLIENTS

const STEPS = ['download', 'wallet', 'key', 'client'] as const
const EXAMPLE_PATH = `/absolute/path/to/${MCP_FILE}`

function Step({
  name,
  done,
  children,
}: {
  name: (typeof STEPS)[number]
  done?: boolean
  children: ReactNode
}): ReactNode {
  const t = useTranslations()
  return (
    <li className="grid grid-cols-1 gap-x-10 gap-y-4 p-4 sm:p-6 lg:grid-cols-[18rem_minmax(0,1fr)]">
      <div className="flex gap-3">
        <span
          className={clsx(
            'grid size-6 shrink-0 place-items-center rounded-full text-xs font-medium',
            TONES[done ? 'good' : 'neutral'],
          )}
        >
          {done ? <Check aria-label={t('common.done')} className="size-3.5!" /> : STEPS.indexOf(name) + 1}
        </span>
        <div>
          <h2 className="leading-6 font-semibold">{t(`connect.${name}.title`)}</h2>
          <p className="mt-0.5 text-muted">{t(`connect.${name}.text`)}</p>
        </div>
      </div>
      <div className="grid grid-cols-1 content-start gap-4">{children}</div>
    </li>
  )
}

export function ConnectTab(): ReactNode {
  const t = useTranslations('connect')
  const pathId = useId()
  const agent = useAgent()
  const { serverUrl } = useViewer()
  const [typedPath, setTypedPath] = useState('')
  const [newKey, setNewKey] = useState<string>()
  const [clientName, setClientName] = useState<ClientName>('claudeCode')
  const client: McpClient = MCP_CLIENTS[clientName]
  // File managers copy a path with quotes around it.
  const filePath = typedPath.trim().replace(/^(["'])(.*)\1$/, '$2') || EXAMPLE_PATH
  const isAbsolute = /^(?:[/\\]|[a-z]:)/i.test(filePath)

  return (
    <ol className="divide-y panel">
      <Step name="download" done={agent.lastSeenAt !== null}>
        <a href={`/${MCP_FILE}`} download className={buttonClass({ className: 'w-fit' })}>
          <Download />
          {MCP_FILE}
        </a>
        <div className="max-w-lg">
          <label htmlFor={pathId} className="mb-1.5 block font-medium">
            {t('path')}
          </label>
          <input
            id={pathId}
            value={typedPath}
            onChange={(event) => setTypedPath(event.target.value)}
            placeholder={EXAMPLE_PATH}
            spellCheck={false}
            className="control font-mono"
          />
          <p className={clsx('mt-1.5 text-[13px]', isAbsolute ? 'text-muted' : 'text-bad')}>
            {t(isAbsolute ? 'pathHelp' : 'pathNotAbsolute')}
          </p>
        </div>
      </Step>
      <Step name="wallet" done={agent.walletAddress !== null}>
        <CodeBlock label={t('terminal')} code={`node ${quoteForShell(filePath)} wallet create`} />
        <WalletForm />
      </Step>
      <Step name="key" done={agent.liveKeyCount > 0}>
        <div>
          <NewKey onCreated={setNewKey} />
        </div>
        {newKey && <Notice tone="good">{t('keyFilledIn')}</Notice>}
      </Step>
      <Step name="client" done={agent.lastSeenAt !== null}>
        <Segments
          label={t('clientLabel')}
          value={clientName}
          options={Object.entries(MCP_CLIENTS).map(([value, { name }]) => ({
            value: value as ClientName,
            label: name,
          }))}
          onChange={setClientName}
        />
        <CodeBlock
          label={client.file ? t('addTo', { file: client.file }) : t('terminal')}
          code={client.snippet({ serverUrl, filePath, agentKey: newKey ?? 'bb_agent_YOUR_KEY' })}
        />
        {clientName === 'claudeDesktop' && <p className="text-[13px] text-muted">{t('claudeDesktop')}</p>}
        <Notice role="status" tone={agent.lastSeenAt ? 'good' : 'neutral'}>
          {t(agent.lastSeenAt ? 'connected' : 'waiting')}
        </Notice>
      </Step>
    </ol>
  )
}
