import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { BASE_SEPOLIA } from '@/chains/networks'
import { hostOf, isSecureUrl, parseHostEntry, permitsHost } from '@/core/hosts'
import { networksOf } from '@/rails/policy'
import { useAgent, useAgentRefusal } from '../agents/agent'
import { isFunded } from '../agents/connect/fund-wallet'
import { useRemembered } from '../agents/connect/use-remembered'
import { useTRPC } from '../api/client'
import { useErrorText } from '../api/errors'
import { Button } from '../kit/button'
import { CodeBlock } from '../kit/copy'
import { LiveField } from '../kit/live-field'
import { Notice } from '../kit/notice'
import { LastAttempt } from './last-attempt'
import type { Onboarding } from './progress'

// Nobody has the payee's key, which costs only test money.
const DEMO_SELLER = [
  'node dist/cli.js demo-seller',
  '--facilitator https://x402.org/facilitator',
  `--pay-to 0x${'4020'.repeat(10)}`,
].join(' \\\n  ')
const DEMO_URL = 'http://127.0.0.1:4021/weather'

/** It may lack its scheme. */
function toPayableUrl(typed: string): URL | undefined {
  const text = typed.trim()
  const url = URL.parse(text.includes('://') ? text : `https://${text}`)
  return url && isSecureUrl(url) && parseHostEntry(text) && !url.host.includes('*') ? url : undefined
}

function AllowHost({ host }: { host: string }): ReactNode {
  const t = useTranslations('onboarding.payment')
  const errorText = useErrorText()
  const { id, policy, policyVersion } = useAgent()
  const refusal = useAgentRefusal()
  const setPolicy = useMutation(useTRPC().agents.setPolicy.mutationOptions())
  const isAllowed = policy.allowHosts.some((entry) => permitsHost(entry, host))
  const allow = (): void =>
    setPolicy.mutate({
      id,
      policy: { ...policy, allowHosts: [...policy.allowHosts, host] },
      expectedVersion: policyVersion,
    })
  return (
    <div className="flex flex-wrap items-center gap-x-4 gap-y-2">
      {!isAllowed && (
        <Button variant="primary" busy={setPolicy.isPending} refusal={refusal} onClick={allow}>
          {t('allowHost')}
        </Button>
      )}
      <p role="status" className={`min-w-0 wrap-anywhere ${isAllowed ? 'text-good' : 'text-muted'}`}>
        {t(isAllowed ? 'hostAllowed' : 'hostNotAllowed', { host })}
      </p>
      {setPolicy.error && (
        <Notice tone="bad" role="alert">
          {errorText(setPolicy.error)}
        </Notice>
      )}
    </div>
  )
}

function WhatToBuy(): ReactNode {
  const t = useTranslations()
  const { id, policy } = useAgent()
  const canPayDemo = networksOf(policy).includes(BASE_SEPOLIA)
  const [typed, setTyped] = useRemembered(`first-url.${id}`, canPayDemo ? DEMO_URL : '')
  const url = toPayableUrl(typed)
  const isWrong = typed.trim() !== '' && !url
  const catalog = (chunks: ReactNode): ReactNode => (
    <Link href="/app/catalog" className="link">
      {chunks}
    </Link>
  )
  return (
    <>
      <p className="text-muted">
        {canPayDemo ? t('onboarding.payment.noUrl') : t.rich('onboarding.payment.findUrl', { catalog })}
      </p>
      {canPayDemo && <CodeBlock label={t('onboarding.payment.sellerCommand')} code={DEMO_SELLER} />}
      <LiveField
        label={t('onboarding.payment.url')}
        value={typed}
        onChange={setTyped}
        isWrong={isWrong}
        inputMode="url"
        placeholder="https://api.example.com/v1/search"
      >
        {isWrong ? t('onboarding.payment.insecureUrl') : canPayDemo && t('onboarding.payment.demoUrlHelp')}
      </LiveField>
      {url && (
        <>
          <AllowHost host={hostOf(url)} />
          <CodeBlock label={t('connect.ask')} code={t('onboarding.payment.request', { url: url.href })} />
        </>
      )}
    </>
  )
}

export function PaymentStep({
  lastAttempt,
  onAddFunds,
}: Pick<Onboarding, 'lastAttempt'> & { onAddFunds(): void }): ReactNode {
  const t = useTranslations('onboarding.payment')
  const { wallets } = useAgent()
  const isEmpty = wallets.some(({ balanceUsd }) => balanceUsd !== null) && !wallets.some(isFunded)
  return (
    <>
      {isEmpty && (
        <Notice
          tone="warn"
          action={
            <button onClick={() => onAddFunds()} className="underline">
              {t('addFunds')}
            </button>
          }
        >
          {t('noFunds')}
        </Notice>
      )}
      <WhatToBuy />
      <LastAttempt attempt={lastAttempt} />
    </>
  )
}
