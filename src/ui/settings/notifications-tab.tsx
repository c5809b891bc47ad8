'use client'

import { useMutation, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { slackUrlSchema } from '@/core/slack-url'
import type { ChannelState } from '@/features/notifications/router'
import { LIVE, type Outputs, useTRPC, useTRPCClient } from '../api/client'
import { ExactTime, RelativeTime } from '../format/time'
import { LANGUAGE_NAMES, LOCALES } from '../i18n/locales'
import { Badge } from '../kit/badge'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm, FormDialog } from '../kit/dialog'
import { Fact, Facts } from '../kit/facts'
import { SelectField } from '../kit/fields'
import { SaveForm } from '../kit/form'
import { Notice } from '../kit/notice'
import { Loaded } from '../kit/states'
import { FilledField } from '../kit/typed-fields'
import type { Outcome } from '../kit/use-confirming'
import { usePlan } from '../plans/use-plan'
import { OwnerButton, Permitted } from '../shell/permitted'
import { useDisabledReason, useViewer } from '../shell/viewer'
import { TestActions } from './test-actions'

type Channels = Outputs['notifications']['get']
type Failure = NonNullable<Channels['email']['lastFailure']>

interface ChannelActionsProps {
  channel: 'slack' | 'email'
  lastFailure: Failure | null
  children: ReactNode
}

function ChannelActions({ channel, lastFailure, children }: ChannelActionsProps): ReactNode {
  const t = useTranslations('notifications')
  const api = useTRPCClient()
  const explain = ({ code, detail }: Failure): string => t(`failures.${code}`) + (detail ? ` (${detail})` : '')
  const test = async (): Promise<Outcome> => {
    const { failure } = await api.notifications.test.mutate({ channel })
    return failure ? { tone: 'bad', text: explain(failure) } : { tone: 'good', text: t('testSent') }
  }
  const warning = lastFailure && (
    <Notice tone="warn">
      {t.rich('lastFailure', { when: () => <RelativeTime at={lastFailure.at} /> })} {explain(lastFailure)}
    </Notice>
  )
  return (
    <TestActions label={t('test')} test={test} warning={warning}>
      {children}
    </TestActions>
  )
}

function State({ lastFailure, nextDigestAt, available = true }: ChannelState & { available?: boolean }): ReactNode {
  const t = useTranslations('notifications')
  if (!available) return <Badge tone="neutral">{t('off')}</Badge>
  if (lastFailure) return <Badge tone="warn">{t('failing')}</Badge>
  return nextDigestAt ? <Badge tone="accent">{t('digests')}</Badge> : <Badge tone="good">{t('on')}</Badge>
}

function DigestNotice({ nextDigestAt }: ChannelState): ReactNode {
  const t = useTranslations('notifications')
  return nextDigestAt && <Notice>{t.rich('gathering', { when: () => <ExactTime at={nextDigestAt} /> })}</Notice>
}

function SetSlack({ label }: { label: string }): ReactNode {
  const t = useTranslations()
  const save = useMutation(useTRPC().notifications.setSlack.mutationOptions({ gcTime: 0 }))
  return (
    <FormDialog
      trigger={<OwnerButton>{label}</OwnerButton>}
      title={label}
      description={t('notifications.slack.how')}
      initial={{ url: '' }}
      submitLabel={t('common.save')}
      onSubmit={({ url }) => save.mutateAsync({ url })}
    >
      <FilledField
        name="url"
        type="url"
        label={t('notifications.slack.url')}
        help={t('notifications.slack.urlHelp')}
        placeholder="https://hooks.slack.com/services/…"
        check={(url) => (slackUrlSchema.safeParse(url).success ? undefined : t('notifications.slack.badUrl'))}
      />
    </FormDialog>
  )
}

function SlackCard({ slack }: Channels): ReactNode {
  const t = useTranslations()
  const disabledReason = useDisabledReason('own')
  const remove = useMutation(useTRPC().notifications.removeSlack.mutationOptions())
  const removal = (
    <Confirm
      danger
      trigger={<Button disabledReason={disabledReason}>{t('notifications.slack.disconnect')}</Button>}
      title={t('notifications.slack.removeTitle')}
      description={t('notifications.slack.removeText')}
      label={t('notifications.slack.disconnect')}
      onConfirm={() => remove.mutateAsync()}
    />
  )
  if (usePlan()?.slack === false) {
    const description = t(slack ? 'plans.slackKept' : 'plans.noSlack')
    return <Card title={t('notifications.channels.slack')} description={description} action={slack && removal} />
  }
  return (
    <Card
      title={t('notifications.channels.slack')}
      description={t('notifications.slack.text')}
      action={slack ? <State {...slack} /> : <SetSlack label={t('notifications.slack.connect')} />}
    >
      {slack && (
        <div className="grid grid-cols-1 gap-4">
          <Facts>
            <Fact label={t('webhook.url')}>
              <span className="font-mono text-[13px]">hooks.slack.com/…{slack.lastCharacters}</span>
            </Fact>
          </Facts>
          <DigestNotice {...slack} />
          <ChannelActions key={slack.lastCharacters} channel="slack" lastFailure={slack.lastFailure}>
            <SetSlack label={t('notifications.slack.replace')} />
            {removal}
          </ChannelActions>
        </div>
      )}
    </Card>
  )
}

function EmailCard({ email }: Channels): ReactNode {
  const { available, enabled, recipients, lastFailure } = email
  const t = useTranslations('notifications')
  const disabledReason = useDisabledReason('own') ?? (available || enabled ? undefined : t('email.unavailable'))
  const set = useMutation(useTRPC().notifications.setEmail.mutationOptions())
  const action = enabled ? 'disable' : 'enable'
  const toggle = (
    <Confirm
      trigger={<Button disabledReason={disabledReason}>{t(`email.${action}.label`)}</Button>}
      title={t(`email.${action}.title`)}
      description={t(`email.${action}.text`)}
      label={t(`email.${action}.label`)}
      onConfirm={() => set.mutateAsync({ enabled: !enabled })}
    />
  )
  return (
    <Card title={t('channels.email')} description={t('email.text')} action={enabled ? <State {...email} /> : toggle}>
      <div className="grid grid-cols-1 gap-4">
        <Facts>
          <Fact label={t('email.recipients')}>{recipients.join(', ')}</Fact>
        </Facts>
        {!available && <Notice>{t('email.unavailable')}</Notice>}
        <DigestNotice {...email} />
        {enabled && (
          <ChannelActions channel="email" lastFailure={lastFailure}>
            {toggle}
          </ChannelActions>
        )}
      </div>
    </Card>
  )
}

function ChannelCards(): ReactNode {
  return (
    <Loaded query={useQuery(useTRPC().notifications.get.queryOptions(undefined, LIVE))}>
      {(channels) => (
        <>
          <SlackCard {...channels} />
          <EmailCard {...channels} />
        </>
      )}
    </Loaded>
  )
}

function LanguageCard(): ReactNode {
  const t = useTranslations()
  const { language } = useViewer().organization
  const update = useMutation(useTRPC().organization.update.mutationOptions())
  return (
    <Card title={t('notifications.language.title')} description={t('notifications.language.text')}>
      <SaveForm
        initial={{ language }}
        onSubmit={(values) => update.mutateAsync(values)}
        disabledReason={useDisabledReason('own')}
      >
        <div className="sm:max-w-64">
          <SelectField
            name="language"
            label={t('shell.language')}
            options={LOCALES.map((value) => ({ value, label: LANGUAGE_NAMES[value] }))}
          />
        </div>
      </SaveForm>
    </Card>
  )
}

export function NotificationsTab(): ReactNode {
  return (
    <Permitted permission="readAll">
      <ChannelCards />
      <LanguageCard />
    </Permitted>
  )
}
