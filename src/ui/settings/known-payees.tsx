import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { BadgeCheck, Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { type NetworkId, NETWORKS } from '@/chains/networks'
import { type Outputs, PAGED, useTRPC } from '../api/client'
import { Address, NetworkName } from '../format/chain'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm, FormDialog } from '../kit/dialog'
import { SelectField } from '../kit/fields'
import { Empty, Paged } from '../kit/states'
import { type Column, Detail, Table } from '../kit/table'
import { AddressField, ExactHostField } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'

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
        <Button refusal={useRefusal('administer')}>
          <Plus />
          {t('payees.add')}
        </Button>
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
      trigger={
        <Button size="small" refusal={useRefusal('administer')}>
          {t('common.remove')}
        </Button>
      }
      title={t('payees.remove.title', { host })}
      description={t('payees.remove.text')}
      label={t('common.remove')}
      onConfirm={() => remove.mutateAsync({ id })}
    />
  )
}

export function KnownPayees(): ReactNode {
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
