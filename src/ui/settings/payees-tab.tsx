'use client'

import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { BadgeCheck, Ban, Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { type NetworkId, NETWORKS } from '@/chains/networks'
import { type Outputs, PAGED, useTRPC } from '../api/client'
import { Address, isHex, NetworkName, shorten } from '../format/chain'
import { StripeId } from '../format/stripe-id'
import { RelativeTime } from '../format/time'
import { Card } from '../kit/card'
import { Confirm, FormDialog } from '../kit/dialog'
import { SelectField } from '../kit/fields'
import { Empty, Paged } from '../kit/states'
import { type Column, Detail, Table } from '../kit/table'
import { AddressField, ExactHostField, PayeeField } from '../kit/typed-fields'
import { AdminButton } from '../shell/permitted'

type Payee = Outputs['payees']['known']['list']['items'][number]

function AddPayee(): ReactNode {
  const t = useTranslations()
  const add = useMutation(useTRPC().payees.known.add.mutationOptions())
  const networks = Object.values(NETWORKS).map(({ id, name, money }) => ({
    value: id,
    label: `${name} · ${t(`common.money.${money}`)}`,
  }))
  return (
    <FormDialog
      trigger={
        <AdminButton>
          <Plus />
          {t('payees.add')}
        </AdminButton>
      }
      title={t('payees.add')}
      description={t('payees.addHelp')}
      // No network is chosen beforehand, since adding a payee releases what waits for it there, real money too.
      initial={{ host: '', network: '' as NetworkId, address: '' }}
      submitLabel={t('payees.add')}
      onSubmit={(values) => add.mutateAsync(values)}
    >
      <ExactHostField name="host" label={t('facts.host')} />
      <SelectField
        name="network"
        label={t('facts.network')}
        options={[{ value: '', label: '' }, ...networks]}
        check={(network) => (network ? undefined : t('payees.chooseNetwork'))}
      />
      <AddressField name="address" label={t('payees.address')} />
    </FormDialog>
  )
}

function RemovePayee({ id, host }: Payee): ReactNode {
  const t = useTranslations()
  const remove = useMutation(useTRPC().payees.known.remove.mutationOptions())
  return (
    <Confirm
      trigger={<AdminButton size="small">{t('common.remove')}</AdminButton>}
      title={t('payees.remove.title', { host })}
      description={t('payees.remove.text')}
      label={t('common.remove')}
      onConfirm={() => remove.mutateAsync({ id })}
    />
  )
}

function KnownPayees(): ReactNode {
  const t = useTranslations()
  const payees = useInfiniteQuery(useTRPC().payees.known.list.infiniteQueryOptions({}, PAGED))
  const columns: Column<Payee>[] = [
    {
      header: t('facts.payee'),
      cell: ({ host, address, network }) => (
        <>
          <span className="font-medium wrap-anywhere">{host}</span>
          <Detail>
            <span className="flex flex-wrap items-center gap-x-3">
              <Address value={address} network={network} />
              <NetworkName network={network} />
            </span>
          </Detail>
        </>
      ),
    },
    { header: t('payees.source'), secondary: true, cell: ({ source }) => t(`payees.sources.${source}`) },
    { header: t('common.actions'), align: 'right', cell: (payee) => <RemovePayee {...payee} /> },
  ]
  return (
    <Card flush title={t('payees.known.title')} description={t('payees.known.text')} action={<AddPayee />}>
      <Paged
        query={payees}
        empty={
          <Empty icon={BadgeCheck} title={t('payees.noneKnown.title')}>
            {t('payees.noneKnown.text')}
          </Empty>
        }
      >
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} />}
      </Paged>
    </Card>
  )
}

type Blocked = Outputs['payees']['blocked']['list']['items'][number]

function Block(): ReactNode {
  const t = useTranslations('payees')
  const block = useMutation(useTRPC().payees.blocked.add.mutationOptions())
  return (
    <FormDialog
      trigger={
        <AdminButton>
          <Ban />
          {t('block')}
        </AdminButton>
      }
      title={t('block')}
      description={t('blocked.text')}
      initial={{ address: '' }}
      submitLabel={t('block')}
      onSubmit={(values) => block.mutateAsync(values)}
    >
      <PayeeField name="address" label={t('payee')} help={t('payeeHelp')} />
    </FormDialog>
  )
}

function Unblock({ address }: Blocked): ReactNode {
  const t = useTranslations('payees.unblock')
  const unblock = useMutation(useTRPC().payees.blocked.remove.mutationOptions())
  return (
    <Confirm
      trigger={<AdminButton size="small">{t('label')}</AdminButton>}
      title={t('title', { address: shorten(address) })}
      description={t('text')}
      label={t('label')}
      onConfirm={() => unblock.mutateAsync({ address })}
    />
  )
}

function BlockedPayees(): ReactNode {
  const t = useTranslations()
  const blocked = useInfiniteQuery(useTRPC().payees.blocked.list.infiniteQueryOptions({}, PAGED))
  const columns: Column<Blocked>[] = [
    {
      header: t('facts.payee'),
      cell: ({ address }) => (isHex(address) ? <Address value={address} /> : <StripeId value={address} />),
    },
    { header: t('payees.blockedAt'), secondary: true, cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
    { header: t('common.actions'), align: 'right', cell: (payee) => <Unblock {...payee} /> },
  ]
  return (
    <Card flush title={t('payees.blocked.title')} description={t('payees.blocked.text')} action={<Block />}>
      <Paged
        query={blocked}
        empty={
          <Empty icon={Ban} title={t('payees.noneBlocked.title')}>
            {t('payees.noneBlocked.text')}
          </Empty>
        }
      >
        {(rows) => <Table columns={columns} rows={rows} keyOf={({ address }) => address} />}
      </Paged>
    </Card>
  )
}

export function PayeesTab(): ReactNode {
  return (
    <>
      <KnownPayees />
      <BlockedPayees />
    </>
  )
}
