import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useController } from 'react-hook-form'
import { withChecksum } from '@/chains/addresses'
import { BASE, NETWORK_IDS } from '@/chains/networks'
import { parseUsd } from '@/core/money'
import { useTRPC } from '../api/client'
import { networkName } from '../format/chain'
import { FormDialog } from '../kit/dialog'
import { Choice, SelectField } from '../kit/fields'
import { Notice } from '../kit/notice'
import { AddressField, UsdField } from '../kit/typed-fields'
import { AdminButton } from '../shell/permitted'
import { keyOf, type Payee, payeesOf, type PayeeStanding, pinnedPayees, type Seller } from './seller'

interface PinValues {
  chosen: Payee[]
  /** One that the seller did not show, but has published. */
  typed: Payee
}

function toPins({ chosen, typed }: PinValues): Seller['payTo'] {
  const pins: Seller['payTo'] = {}
  for (const { network, payTo } of [...chosen, typed]) if (payTo.trim()) (pins[network] ??= []).push(payTo.trim())
  return pins
}

function PinFields({ payees }: { payees: PayeeStanding[] }): ReactNode {
  const t = useTranslations('catalog')
  const { field, fieldState } = useController<PinValues, 'chosen'>({
    name: 'chosen',
    rules: { validate: (_, values) => Object.keys(toPins(values)).length > 0 || t('pin.needsOne') },
  })
  const without = (payee: Payee): Payee[] => field.value.filter((other) => keyOf(other) !== keyOf(payee))
  return (
    <>
      {payees.length === 0 && <Notice>{t('pin.noneShown')}</Notice>}
      {payees.some(({ standing }) => standing === 'changed') && <Notice tone="warn">{t('changed.advice')}</Notice>}
      {payees.map((payee) => (
        <Choice
          key={keyOf(payee)}
          type="checkbox"
          className="wrap-anywhere [&>span>:first-child]:font-mono [&>span>:first-child]:text-[13px]"
          label={withChecksum(payee.payTo)}
          help={`${networkName(payee.network)} · ${t(`payees.standings.${payee.standing}`)}`}
          checked={without(payee).length < field.value.length}
          onChange={({ target }) => field.onChange(target.checked ? [...field.value, payee] : without(payee))}
        />
      ))}
      <div className="grid gap-4 border-t pt-4 sm:grid-cols-[minmax(0,1fr)_9rem]">
        <AddressField optional name="typed.payTo" label={t('pin.typed')} help={t('pin.typedHelp')} />
        <SelectField
          name="typed.network"
          label={t('pin.network')}
          options={NETWORK_IDS.map((value) => ({ value, label: networkName(value) }))}
        />
      </div>
      {fieldState.error && (
        <Notice tone="bad" role="alert">
          {fieldState.error.message}
        </Notice>
      )}
    </>
  )
}

/** Only what is pinned already starts out chosen, so that no address is pinned unasked. */
export function PinPayees({ seller }: { seller: Seller }): ReactNode {
  const t = useTranslations('catalog.pin')
  const pin = useMutation(useTRPC().catalog.pin.mutationOptions())
  const { id, host, status, rotatesPayTo, offeredPayees } = seller
  const label = t(status !== 'listed' ? 'list' : rotatesPayTo ? 'instead' : 'change')
  const isNextStep = status === 'candidate' && offeredPayees.length > 0
  return (
    <FormDialog<PinValues>
      trigger={<AdminButton variant={isNextStep ? 'primary' : 'secondary'}>{label}</AdminButton>}
      title={t('title', { host })}
      description={t('text')}
      initial={{ chosen: pinnedPayees(seller.payTo), typed: { network: offeredPayees[0]?.network ?? BASE, payTo: '' } }}
      submitLabel={label}
      onSubmit={(values) => pin.mutateAsync({ id, payTo: toPins(values) })}
    >
      <PinFields payees={payeesOf(seller)} />
    </FormDialog>
  )
}

interface MarkRotatingProps {
  host: string
  isSetUp?: boolean
  /** Gives the seller's id, and may first add it to the catalog. */
  findSeller(): Promise<string> | string
}

export function MarkRotating({ host, isSetUp, findSeller }: MarkRotatingProps): ReactNode {
  const t = useTranslations('catalog.rotating')
  const mark = useMutation(useTRPC().catalog.markRotating.mutationOptions())
  const aboveZero = (text: string): string | undefined => {
    const parsed = parseUsd(text)
    return 'micros' in parsed && parsed.micros === 0n ? t('zero') : undefined
  }
  return (
    <FormDialog
      trigger={<AdminButton>{t(isSetUp ? 'setLimit' : 'label')}</AdminButton>}
      title={t('title', { host })}
      description={t('text')}
      initial={{ dailyLimitUsd: '' }}
      submitLabel={t(isSetUp ? 'setLimit' : 'submit')}
      onSubmit={async (values) => mark.mutateAsync({ id: await findSeller(), ...values })}
    >
      <Notice tone="warn">{t('why')}</Notice>
      <UsdField name="dailyLimitUsd" label={t('limit')} help={t('limitHelp')} check={aboveZero} />
    </FormDialog>
  )
}
