'use client'

import { useInfiniteQuery, useQuery } from '@tanstack/react-query'
import { SearchX } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { monthOf } from '@/core/month'
import { CATEGORIES, FIGURE_OF, FIGURES, LEFT_OUT_REASONS } from '@/features/savings/method'
import type { PreventedView } from '@/features/savings/view'
import { PAGED, useTRPC } from '../api/client'
import { useReasonTitles } from '../decisions/reasons'
import { Money } from '../format/money'
import { useMonthName, useUtcTime } from '../format/month'
import { InertText } from '../format/unverified'
import { useUsd } from '../format/usd'
import { Badge } from '../kit/badge'
import { Select } from '../kit/fields'
import { setFilter, useChoiceFilter } from '../kit/filters'
import { useMonthFilter } from '../kit/month-picker'
import { Page } from '../kit/page'
import { PagedTable } from '../kit/paged-table'
import { Empty, Loaded } from '../kit/states'
import { type Column, Detail, RowLink } from '../kit/table'
import { useMoneyFilter } from '../overview/money-switch'
import { Permitted } from '../shell/permitted'
import { useDisabledReason } from '../shell/viewer'
import { blockHref, type Period, reportHref, type Selection, SELECTIONS } from './links'

/** Each choice with what it means, a figure followed by its categories. */
function useSelections(): { value: Selection | ''; label: string; text: string }[] {
  const t = useTranslations('savings')
  return [
    { value: '', label: t('blocks.all'), text: t('method.text') },
    ...FIGURES.flatMap((figure) => [
      { value: figure, label: t(`figures.${figure}.title`), text: t(`figures.${figure}.text`) },
      ...CATEGORIES.filter((id) => FIGURE_OF[id] === figure).map((id) => ({
        value: id,
        label: `${t(`figures.${figure}.title`)}: ${t(`categories.${id}.title`)}`,
        text: t(`categories.${id}.text`),
      })),
    ]),
    { value: 'left_out', label: t('leftOut'), text: t('blocks.leftOutText') },
    ...LEFT_OUT_REASONS.map((id) => ({
      value: id,
      label: `${t('leftOut')}: ${t(`reasons.${id}.title`)}`,
      text: t(`reasons.${id}.text`),
    })),
  ]
}

function Treatment({ block: { leftOut, category } }: { block: PreventedView }): ReactNode {
  const t = useTranslations('savings')
  if (leftOut) return <Badge>{t(`reasons.${leftOut}.title`)}</Badge>
  return category && <Badge tone="accent">{t(`categories.${category}.title`)}</Badge>
}

function BlockTable({ selection, ...period }: Period & { selection?: Selection }): ReactNode {
  const t = useTranslations()
  const titles = useReasonTitles()
  const utcTime = useUtcTime()
  const usd = useUsd()
  const input = {
    ...period,
    figure: FIGURES.find((id) => id === selection),
    category: CATEGORIES.find((id) => id === selection),
    leftOut: selection === 'left_out' || LEFT_OUT_REASONS.find((id) => id === selection),
  } as const
  // Each page classifies the month anew, so this list does not poll.
  const blocks = useInfiniteQuery(
    useTRPC().savings.blocks.infiniteQueryOptions(input, { getNextPageParam: PAGED.getNextPageParam }),
  )
  const columns: Column<PreventedView>[] = [
    {
      header: t('savings.blocks.block'),
      cell: (block) => (
        <>
          <RowLink href={blockHref(block)}>
            {block.kind === 'denial'
              ? titles(block.codes)
              : t(`savings.blocks.${block.kind}`, { reason: titles(block.codes) })}
          </RowLink>
          <Detail>
            {block.agentName} · <InertText text={block.counterparty} />
          </Detail>
          <div className="space-y-1 md:hidden">
            <Detail>{utcTime(block.createdAt)}</Detail>
            <Treatment block={block} />
          </div>
        </>
      ),
    },
    { header: t('savings.blocks.treatment'), secondary: true, cell: (block) => <Treatment block={block} /> },
    {
      header: t('facts.time'),
      secondary: true,
      cell: ({ createdAt }) => <span className="text-muted xl:whitespace-nowrap">{utcTime(createdAt)}</span>,
    },
    {
      header: t('savings.blocks.counted'),
      align: 'right',
      cell: (block) => (
        <>
          <Money usd={block.usd} money={period.money} />
          {block.askedUsd && block.askedUsd !== block.usd && (
            <Detail>{t('savings.blocks.asked', { amount: usd(block.askedUsd) })}</Detail>
          )}
        </>
      ),
    },
  ]
  const empty = (
    <Empty icon={SearchX} title={t('savings.blocks.empty')}>
      {t('savings.blocks.emptyHelp')}
    </Empty>
  )
  return <PagedTable query={blocks} columns={columns} empty={empty} />
}

export function BlocksPage(): ReactNode {
  const t = useTranslations()
  const monthName = useMonthName()
  const asked = useMoneyFilter()
  const usual = useQuery(
    useTRPC().savings.summary.queryOptions({}, { enabled: !useDisabledReason('readAll') && !asked }),
  )
  const money = asked ?? usual.data?.money
  const month = useMonthFilter() ?? monthOf(new Date())
  const selection = useChoiceFilter('show', SELECTIONS)
  const selections = useSelections()
  return (
    <Page
      title={t('savings.blocks.title', { month: monthName(month) })}
      back={{ href: money ? reportHref({ month, money }) : '/app/report', label: t('shell.pages.report') }}
    >
      <Permitted permission="readAll">
        <div className="flex flex-wrap items-center gap-x-4 gap-y-2">
          <Select
            aria-label={t('savings.blocks.show')}
            value={selection ?? ''}
            onChange={(event) => setFilter('show', event.target.value)}
            options={selections}
            className="w-full sm:w-88"
          />
          <p className="flex-1 basis-64 text-[13px] text-muted">
            {selections.find(({ value }) => value === (selection ?? ''))?.text}
          </p>
        </div>
        <div className="overflow-hidden panel">
          <Loaded query={{ data: money, error: usual.error, refetch: usual.refetch }}>
            {(kind) => <BlockTable month={month} money={kind} selection={selection} />}
          </Loaded>
        </div>
      </Permitted>
    </Page>
  )
}
