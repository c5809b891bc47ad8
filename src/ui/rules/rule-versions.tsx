import { useInfiniteQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { RuleSetVersionView } from '@/features/rules/versions'
import type { Holder } from '@/policy/rules/rule'
import { PAGED, useTRPC } from '../api/client'
import { Card } from '../kit/card'
import { Paged } from '../kit/states'
import { RuleChange } from './rule-change'
import { VersionList } from './version-list'

export function RuleChanges({ changes }: Pick<RuleSetVersionView, 'changes'>): ReactNode {
  const t = useTranslations('rules.changes')
  return changes.map(({ change, name, before, after }) => (
    <div key={change + name} className="text-[13px] wrap-anywhere">
      <span className="text-muted">{t(change, { name })}</span>
      <RuleChange before={before ?? undefined} after={after ?? undefined} />
    </div>
  ))
}

export function RuleVersions({ holder }: { holder: Holder }): ReactNode {
  const t = useTranslations()
  const versions = useInfiniteQuery(useTRPC().rules.versions.infiniteQueryOptions({ ...holder, limit: 10 }, PAGED))
  return (
    <Card flush title={t('policy.versions')} description={t('policy.versionsHelp')}>
      <Paged query={versions} empty={<p className="px-4 py-3.5 text-muted sm:px-5">{t('rules.noVersions')}</p>}>
        {(items) => <VersionList items={items}>{({ changes }) => <RuleChanges changes={changes} />}</VersionList>}
      </Paged>
    </Card>
  )
}
