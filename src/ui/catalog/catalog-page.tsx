'use client'

import { keepPreviousData, useInfiniteQuery, useMutation, useQuery } from '@tanstack/react-query'
import { Download, Store } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { LIVE, type Outputs, PAGED, useTRPC } from '../api/client'
import { RelativeTime } from '../format/time'
import { Badge } from '../kit/badge'
import { Button } from '../kit/button'
import { Confirm, FormDialog } from '../kit/dialog'
import { EmptyList } from '../kit/empty-list'
import { FilterBar, SearchFilter, StatusFilter, useChoiceFilter, useTextFilter } from '../kit/filters'
import { Notice } from '../kit/notice'
import { Page } from '../kit/page'
import { Paged } from '../kit/states'
import { type Column, Detail, RowLink, Table } from '../kit/table'
import { UrlField } from '../kit/typed-fields'
import { AdminButton } from '../shell/permitted'
import { useDisabledReason } from '../shell/viewer'
import { AddUrl } from './add-url'
import { ErrorText } from './error-text'
import { pinnedPayees, type SellerRow, STATUSES } from './seller'
import { SellerBadges } from './seller-badges'

type Import = NonNullable<Outputs['catalog']['imports']['latest']>

const STATUS_TONES = { running: 'accent', done: 'good', failed: 'bad', cancelled: 'neutral' } as const

function useLatestImport(): Import | null | undefined {
  return useQuery(useTRPC().catalog.imports.latest.queryOptions(undefined, LIVE)).data
}

function StartImport(): ReactNode {
  const t = useTranslations()
  const start = useMutation(useTRPC().catalog.imports.start.mutationOptions())
  const isRunning = useLatestImport()?.status === 'running'
  const disabledReason = useDisabledReason('administer') ?? (isRunning ? t('errors.import_running') : undefined)
  return (
    <FormDialog
      trigger={
        <Button disabledReason={disabledReason}>
          <Download />
          {t('catalog.import.label')}
        </Button>
      }
      title={t('catalog.import.title')}
      description={t('catalog.import.text')}
      initial={{ url: '' }}
      submitLabel={t('catalog.import.start')}
      onSubmit={({ url }) => start.mutateAsync({ url: url.trim() || undefined })}
    >
      <UrlField optional name="url" label={t('catalog.import.url')} help={t('catalog.import.urlHelp')} />
    </FormDialog>
  )
}

function StopImport({ id }: Pick<Import, 'id'>): ReactNode {
  const t = useTranslations('catalog.import.stop')
  const cancel = useMutation(useTRPC().catalog.imports.cancel.mutationOptions())
  return (
    <Confirm
      trigger={<AdminButton size="small">{t('label')}</AdminButton>}
      title={t('title')}
      description={t('text')}
      label={t('label')}
      onConfirm={() => cancel.mutateAsync({ id })}
    />
  )
}

function Progress({ read, total }: Import): ReactNode {
  const t = useTranslations('catalog.import')
  const text = total ? t('readOf', { read, total }) : t('read', { read })
  const percent = total ? Math.floor((100 * read) / total) : undefined
  return (
    <div className="flex flex-wrap items-center gap-x-4 gap-y-1">
      <div
        role="progressbar"
        aria-label={t('progress')}
        aria-valuenow={percent}
        aria-valuetext={text}
        className="h-2 flex-1 basis-48 overflow-hidden rounded-full bg-line"
      >
        <div
          className="h-full bg-accent transition-[width] motion-safe:animate-pulse"
          style={{ width: `${Math.max(percent ?? 0, 3)}%` }}
        />
      </div>
      <span className="text-[13px] text-muted tabular-nums">{text}</span>
    </div>
  )
}

function LatestImport(): ReactNode {
  const t = useTranslations('catalog.import')
  const latest = useLatestImport()
  if (!latest) return null
  const { id, url, status, addedSellers, addedEndpoints, skipped, problem, createdAt, finishedAt } = latest
  return (
    <section aria-label={t('latest')} className="grid grid-cols-1 gap-2.5 panel px-4 py-3.5 sm:px-5">
      <div className="flex items-start justify-between gap-4">
        <div className="min-w-0">
          <div className="flex flex-wrap items-center gap-x-2.5 gap-y-1">
            <h2 className="font-semibold">{t('latest')}</h2>
            <span role="status">
              <Badge tone={STATUS_TONES[status]}>{t(`statuses.${status}`)}</Badge>
            </span>
            <span>
              {t('added', { addedSellers, addedEndpoints })} {skipped > 0 && t('skipped', { skipped })}
            </span>
          </div>
          <p className="mt-0.5 text-[13px] wrap-anywhere text-muted">
            {url} · <RelativeTime at={finishedAt ?? createdAt} />
          </p>
        </div>
        {status === 'running' && <StopImport id={id} />}
      </div>
      {status === 'running' && <Progress {...latest} />}
      {problem && (
        <Notice tone="bad">
          <ErrorText {...problem} />
        </Notice>
      )}
    </section>
  )
}

function SellerTable({ sellers }: { sellers: SellerRow[] }): ReactNode {
  const t = useTranslations()
  const columns: Column<SellerRow>[] = [
    {
      header: t('catalog.seller'),
      cell: ({ id, host, endpointCount }) => (
        <>
          <RowLink href={`/app/catalog/${id}`}>{host}</RowLink>
          <Detail>{t('catalog.endpointCount', { count: endpointCount })}</Detail>
        </>
      ),
    },
    {
      header: t('catalog.payees.title'),
      secondary: true,
      cell: ({ payTo, rotatesPayTo }) =>
        rotatesPayTo ? t('catalog.rotates') : t('catalog.pinCount', { count: pinnedPayees(payTo).length }),
    },
    {
      header: t('catalog.lastCheck'),
      secondary: true,
      cell: ({ checkedAt }) =>
        checkedAt ? <RelativeTime at={checkedAt} /> : <span className="text-muted">{t('catalog.neverChecked')}</span>,
    },
    {
      header: t('facts.status'),
      align: 'right',
      cell: (seller) => (
        <div className="flex flex-wrap justify-end gap-1">
          <SellerBadges {...seller} />
        </div>
      ),
    },
  ]
  return <Table columns={columns} rows={sellers} keyOf={({ id }) => id} />
}

export function CatalogPage(): ReactNode {
  const t = useTranslations()
  const filters = { search: useTextFilter('search'), status: useChoiceFilter('status', STATUSES) }
  const sellers = useInfiniteQuery(
    useTRPC().catalog.list.infiniteQueryOptions(filters, { ...PAGED, placeholderData: keepPreviousData }),
  )
  const empty = (
    <EmptyList icon={Store} title={t('catalog.empty.title')}>
      {t('catalog.empty.text')}
    </EmptyList>
  )
  const actions = (
    <>
      <StartImport />
      <AddUrl />
    </>
  )
  return (
    <Page title={t('shell.pages.catalog')} description={t('catalog.description')} actions={actions}>
      <LatestImport />
      <FilterBar>
        <SearchFilter name="search" label={t('catalog.search')} />
        <StatusFilter options={STATUSES.map((value) => ({ value, label: t(`catalog.statuses.${value}`) }))} />
      </FilterBar>
      <div className="overflow-hidden panel">
        <Paged query={sellers} empty={empty}>
          {(items) => <SellerTable sellers={items} />}
        </Paged>
      </div>
    </Page>
  )
}
