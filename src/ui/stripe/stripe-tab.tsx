'use client'

import { useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { LIVE, useTRPC } from '../api/client'
import { LinkButton } from '../kit/button'
import { CodeBlock } from '../kit/copy'
import { Notice } from '../kit/notice'
import { Loaded } from '../kit/states'
import { Step, Steps } from '../kit/steps'
import { Permitted } from '../shell/permitted'
import { ConnectionCard } from './connection-card'
import { SetKey, SetSecrets } from './secret-forms'
import type { Setup } from './setup'

const UNSTOPPABLE = ['force', 'over', 'standIn'] as const

function SetupSteps(setup: Setup): ReactNode {
  const { connection, permissions, webhookUrl, realTimeEvent, ordinaryEvents } = setup
  const t = useTranslations('stripe')
  return (
    <Steps>
      <Step title={t('key.title')} text={t('key.text')} done={connection !== null}>
        <ul className="grid gap-x-6 gap-y-2 sm:grid-cols-2">
          {permissions.map((permission) => (
            <li key={permission}>
              {t(`permissions.${permission}`)}
              <span className="block font-mono text-xs text-muted">{permission}</span>
            </li>
          ))}
        </ul>
        <div>
          <SetKey {...setup} />
        </div>
      </Step>
      <Step
        title={t('endpoints.title')}
        text={t('endpoints.text')}
        done={Boolean(connection?.lastRealTimeEventAt && connection.lastOrdinaryEventAt)}
      >
        <CodeBlock label={t('endpoints.url')} code={webhookUrl} />
        {!webhookUrl.startsWith('https:') && <Notice>{t('endpoints.notPublic')}</Notice>}
        <CodeBlock label={t('endpoints.realTime')} code={realTimeEvent} />
        <CodeBlock label={t('endpoints.ordinary')} code={ordinaryEvents.join('\n')} />
      </Step>
      <Step title={t('secrets.title')} text={t('secrets.text')} done={Boolean(connection?.webhookSecretHints.length)}>
        <div>
          <SetSecrets connection={connection} />
        </div>
      </Step>
      <Step title={t('fallback.title')} text={t('fallback.text')}>
        <Notice tone="warn">{t('fallback.advice')}</Notice>
        <div>
          <h3 className="font-medium">{t('unstoppable.title')}</h3>
          <ul className="my-1.5 list-disc space-y-1 pl-5 text-muted">
            {UNSTOPPABLE.map((name) => (
              <li key={name}>{t(`unstoppable.${name}`)}</li>
            ))}
          </ul>
          <p className="text-muted">
            {t.rich('unstoppable.text', {
              link: (words) => (
                <Link href="/app/payments/transfers" className="link">
                  {words}
                </Link>
              ),
            })}
          </p>
        </div>
      </Step>
      <Step title={t('agents.title')} text={t('agents.text')}>
        <LinkButton href="/app/agents" className="w-fit">
          {t('agents.open')}
        </LinkButton>
      </Step>
    </Steps>
  )
}

function StripeSetup(): ReactNode {
  return (
    <Loaded query={useQuery(useTRPC().stripe.get.queryOptions(undefined, LIVE))}>
      {(setup) => (
        <>
          <ConnectionCard {...setup} />
          <SetupSteps {...setup} />
        </>
      )}
    </Loaded>
  )
}

export function StripeTab(): ReactNode {
  return (
    <Permitted permission="readAll">
      <StripeSetup />
    </Permitted>
  )
}
