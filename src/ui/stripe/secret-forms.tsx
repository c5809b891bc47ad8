import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useWatch } from 'react-hook-form'
import { useTRPC } from '../api/client'
import { Button } from '../kit/button'
import { FormDialog } from '../kit/dialog'
import { CheckboxField } from '../kit/fields'
import { Notice } from '../kit/notice'
import { FilledField, SECRET_INPUT } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'
import type { Setup } from './setup'

/** Leaving an account keeps its open payments reserved, which an owner must choose knowingly. */
export function LeaveOpenField({ count }: { count: number }): ReactNode {
  const t = useTranslations('stripe.leaveOpen')
  return count > 0 && <CheckboxField name="leaveOpenPayments" label={t('label', { count })} help={t('help')} />
}

function KeyFields(): ReactNode {
  const t = useTranslations('stripe.key')
  const [, kind, mode] = /^([rs]k)_(test|live)_/.exec((useWatch({ name: 'apiKey' }) as string).trim()) ?? []
  return (
    <>
      <FilledField
        {...SECRET_INPUT}
        name="apiKey"
        label={t('label')}
        placeholder="rk_test_…"
        check={() => (kind ? undefined : t('bad'))}
      />
      {mode && <Notice tone={mode === 'live' ? 'warn' : 'neutral'}>{t(mode === 'live' ? 'live' : 'test')}</Notice>}
      {kind === 'sk' && <CheckboxField name="allowSecretKey" label={t('allowSecret')} help={t('secretWarning')} />}
    </>
  )
}

export function SetKey({ connection, openPayments }: Setup): ReactNode {
  const t = useTranslations('stripe.key')
  const connect = useMutation(useTRPC().stripe.connect.mutationOptions({ gcTime: 0 }))
  const label = t(connection ? 'replace' : 'connect')
  return (
    <FormDialog
      trigger={
        <Button variant={connection ? 'secondary' : 'primary'} refusal={useRefusal('own')}>
          {label}
        </Button>
      }
      title={label}
      description={t(connection ? 'replaceText' : 'connectText')}
      initial={{ apiKey: '', allowSecretKey: false, leaveOpenPayments: false }}
      submitLabel={label}
      onSubmit={({ apiKey, ...choices }) => connect.mutateAsync({ apiKey: apiKey.trim(), ...choices })}
    >
      <KeyFields />
      {connection && <LeaveOpenField count={openPayments} />}
    </FormDialog>
  )
}

export function SetSecrets({ connection }: Pick<Setup, 'connection'>): ReactNode {
  const t = useTranslations('stripe.secrets')
  const common = useTranslations('common')
  const connect = useMutation(useTRPC().stripe.connect.mutationOptions({ gcTime: 0 }))
  const refusal = useRefusal('own') ?? (connection ? undefined : t('keyFirst'))
  const label = t(connection?.webhookSecretHints.length ? 'replace' : 'add')
  const field = {
    ...SECRET_INPUT,
    placeholder: 'whsec_…',
    check: (text: string) => (/^whsec_\S+$/.test(text.trim()) ? undefined : t('bad')),
  }
  const save = (secrets: Record<string, string>): Promise<unknown> =>
    connect.mutateAsync({ webhookSecrets: Object.values(secrets).flatMap((secret) => secret.trim() || []) })
  return (
    <FormDialog
      trigger={<Button refusal={refusal}>{label}</Button>}
      title={label}
      description={t('dialogText')}
      initial={{ realTime: '', ordinary: '' }}
      submitLabel={common('save')}
      onSubmit={save}
    >
      <FilledField {...field} optional name="realTime" label={t('realTime')} help={t('realTimeHelp')} />
      <FilledField {...field} name="ordinary" label={t('ordinary')} />
    </FormDialog>
  )
}
