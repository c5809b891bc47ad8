import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useFormContext } from 'react-hook-form'
import { WEBHOOK_TIMEOUT_MS } from '@/core/limits'
import { type Outputs, useTRPC } from '../api/client'
import { Button } from '../kit/button'
import { CodeBlock } from '../kit/copy'
import { FormDialog } from '../kit/dialog'
import { Choice } from '../kit/fields'
import { Notice } from '../kit/notice'
import { CountField, FilledField } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'

export type Webhook = NonNullable<Outputs['webhook']['get']>

const MODES = ['observe', 'enforce'] as const

function Secret({ secret }: { secret: string }): ReactNode {
  const t = useTranslations('webhook')
  return (
    <>
      <CodeBlock label={t('secret')} code={secret} />
      <Notice tone="warn">{t('shownOnce')}</Notice>
    </>
  )
}

function ModeField(): ReactNode {
  const t = useTranslations('webhook')
  const { register } = useFormContext()
  return (
    <fieldset className="grid grid-cols-1 gap-2.5">
      <legend className="mb-1.5 font-medium">{t('mode')}</legend>
      {MODES.map((mode) => (
        <Choice
          key={mode}
          type="radio"
          value={mode}
          label={t(`modes.${mode}.title`)}
          help={t(`modes.${mode}.text`)}
          {...register('mode')}
        />
      ))}
    </fieldset>
  )
}

/** One dialog for adding and editing, so that it stays open with the secret once the webhook exists. */
export function SetWebhook({ webhook }: { webhook: Webhook | null }): ReactNode {
  const t = useTranslations()
  const save = useMutation(useTRPC().webhook.set.mutationOptions({ gcTime: 0 }))
  const secret = save.data?.secret
  const isNew = !webhook || Boolean(secret)
  return (
    <FormDialog
      trigger={<Button refusal={useRefusal('own')}>{t(webhook ? 'common.edit' : 'webhook.add')}</Button>}
      title={t('webhook.title')}
      description={t('webhook.signed')}
      initial={{
        url: '',
        mode: webhook?.mode ?? 'observe',
        timeoutMs: String(webhook?.timeoutMs ?? WEBHOOK_TIMEOUT_MS.default),
      }}
      submitLabel={t('common.save')}
      onSubmit={({ url, mode, timeoutMs }) =>
        save.mutateAsync({ url: url.trim() || undefined, mode, timeoutMs: Number(timeoutMs) })
      }
      result={isNew ? { content: secret && <Secret secret={secret} />, onClose: save.reset } : undefined}
    >
      <FilledField
        name="url"
        type="url"
        optional={!isNew}
        label={t('webhook.url')}
        help={t(isNew ? 'webhook.urlHelp' : 'webhook.keepUrl')}
        placeholder={webhook?.url ?? 'https://risk.example.com/decide'}
        check={(url) => (/^https?:\/\/\S+$/i.test(url.trim()) ? undefined : t('webhook.badUrl'))}
      />
      <ModeField />
      <CountField
        name="timeoutMs"
        label={t('webhook.timeoutMs')}
        min={WEBHOOK_TIMEOUT_MS.min}
        max={WEBHOOK_TIMEOUT_MS.max}
      />
    </FormDialog>
  )
}

export function RotateSecret(): ReactNode {
  const t = useTranslations('webhook.rotate')
  const rotate = useMutation(useTRPC().webhook.rotateSecret.mutationOptions({ gcTime: 0 }))
  return (
    <FormDialog
      trigger={<Button refusal={useRefusal('own')}>{t('label')}</Button>}
      title={t('label')}
      description={t('text')}
      initial={{}}
      submitLabel={t('label')}
      onSubmit={() => rotate.mutateAsync()}
      result={{ content: rotate.data && <Secret secret={rotate.data.secret} />, onClose: rotate.reset }}
    />
  )
}
