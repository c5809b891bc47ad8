import { useMutation, useQuery } from '@tanstack/react-query'
import { useFormatter, useTranslations } from 'next-intl'
import Link from 'next/link'
import { type ReactNode, useId } from 'react'
import { useFormContext, useWatch } from 'react-hook-form'
import { withChecksum } from '@/chains/addresses'
import { useTRPC } from '../api/client'
import { useErrorText } from '../api/errors'
import { shorten } from '../format/chain'
import { Choice, CHOICE_CARD, Select } from '../kit/fields'
import { SaveForm } from '../kit/form'
import { Notice } from '../kit/notice'
import { AddressField } from '../kit/typed-fields'
import { type AgentDetail, useAgent, useAgentDisabledReason } from './agent'

interface WalletValues {
  mode: AgentDetail['walletMode']
  address: string
}

const MODES = ['client', 'cdp'] as const

/** Fills in the address. An account past CDP's first page can still be typed. */
function CdpAccounts(): ReactNode {
  const t = useTranslations('wallet')
  const id = useId()
  const errorText = useErrorText()
  const trpc = useTRPC()
  const { setValue } = useFormContext<WalletValues>()
  const address = useWatch<WalletValues, 'address'>({ name: 'address' }).trim().toLowerCase()
  const connection = useQuery(trpc.cdp.get.queryOptions()).data?.connection
  const { data, error } = useQuery(trpc.cdp.accounts.queryOptions(undefined, { enabled: Boolean(connection) }))
  const accounts = data?.accounts ?? []
  const settings = <Link href="/app/settings/cdp">{t('cdpSettings')}</Link>
  if (connection === null || error) {
    return (
      <Notice tone="warn" action={settings}>
        {connection ? errorText(error) : t('cdpFirst')}
      </Notice>
    )
  }
  if (data?.accounts.length === 0) return <Notice>{t('noAccounts')}</Notice>
  const options = accounts.map((account) => ({
    value: account.address,
    label: [account.name, shorten(account.address)].filter(Boolean).join(' · '),
  }))
  return (
    <div>
      <label htmlFor={id} className="mb-1.5 block font-medium">
        {t('account')}
      </label>
      <Select
        id={id}
        value={options.some(({ value }) => value === address) ? address : ''}
        onChange={(event) => setValue('address', withChecksum(event.target.value), { shouldValidate: true })}
        options={[{ value: '', label: t(data ? 'chooseAccount' : 'loadingAccounts') }, ...options]}
      />
      {data?.hasMore && <p className="mt-1.5 text-[13px] text-muted">{t('moreAccounts')}</p>}
    </div>
  )
}

function ModeFields(): ReactNode {
  const t = useTranslations('wallet')
  const { register, setValue } = useFormContext<WalletValues>()
  const { walletMode, walletAddress, policy } = useAgent()
  const mayChange = useAgentDisabledReason() === undefined
  const mode = useWatch<WalletValues, 'mode'>({ name: 'mode' })
  // The address of a key in one place is of no use in the other.
  const radio = register('mode', {
    onChange: ({ target }) => setValue('address', target.value === walletMode ? withChecksum(walletAddress ?? '') : ''),
  })
  return (
    <>
      <p aria-hidden className="-mb-2.5 font-medium">
        {t('mode')}
      </p>
      <div role="radiogroup" aria-label={t('mode')} className="grid gap-3 sm:grid-cols-2">
        {MODES.map((value) => (
          <Choice
            key={value}
            type="radio"
            className={CHOICE_CARD}
            value={value}
            label={t(`modes.${value}.title`)}
            help={t(`modes.${value}.text`)}
            {...radio}
          />
        ))}
      </div>
      {mode === 'cdp' && policy.methods.includes('mpp.tempo') && <Notice tone="warn">{t('cdpNoTempo')}</Notice>}
      {mode === 'cdp' && mayChange && <CdpAccounts />}
    </>
  )
}

export function WalletForm({ offerModes }: { offerModes?: boolean }): ReactNode {
  const t = useTranslations('wallet')
  const format = useFormatter()
  const { id, walletAddress, walletMode, walletSharedWith } = useAgent()
  const setWallet = useMutation(useTRPC().agents.setWallet.mutationOptions())
  return (
    <div className={offerModes ? 'max-w-2xl' : 'max-w-lg'}>
      <SaveForm<WalletValues>
        initial={{ mode: walletMode, address: withChecksum(walletAddress ?? '') }}
        onSubmit={(values) => setWallet.mutateAsync({ id, ...values })}
        disabledReason={useAgentDisabledReason()}
      >
        {offerModes && <ModeFields />}
        <AddressField name="address" label={t('address')} help={t('addressHelp')} />
        {walletSharedWith.length > 0 && (
          <Notice tone="warn">{t('sharedWith', { names: format.list(walletSharedWith) })}</Notice>
        )}
      </SaveForm>
    </div>
  )
}
