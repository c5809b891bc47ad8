import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { Button } from '../kit/button'
import { FormDialog } from '../kit/dialog'
import { LinesField } from '../kit/fields'
import { FilledField, SECRET_INPUT } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'

export function ConnectCdp({ isConnected }: { isConnected: boolean }): ReactNode {
  const t = useTranslations('cdp.connect')
  const fields = useTranslations('fields')
  const connect = useMutation(useTRPC().cdp.connect.mutationOptions({ gcTime: 0 }))
  const label = t(isConnected ? 'replace' : 'label')
  return (
    <FormDialog
      trigger={
        <Button variant={isConnected ? 'secondary' : 'primary'} refusal={useRefusal('own')}>
          {label}
        </Button>
      }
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
