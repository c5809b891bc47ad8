import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { RuleSetVersionView } from '@/features/rules/versions'
import { useActorName } from '../audit/actor'
import { ExactTime } from '../format/time'
import { Badge } from '../kit/badge'

type Version = Pick<RuleSetVersionView, 'version' | 'actor' | 'createdAt'>

/** Newest first, so the first is in force. */
export function VersionList<Item extends Version>({
  items,
  children,
}: {
  items: Item[]
  children(item: Item): ReactNode
}): ReactNode {
  const t = useTranslations('policy')
  const actorName = useActorName()
  return (
    <ol className="divide-y">
      {items.map((item, index) => (
        <li
          key={item.version}
          className="grid grid-cols-1 gap-x-10 gap-y-1.5 px-4 py-3 sm:px-5 lg:grid-cols-[15.25rem_minmax(0,1fr)]"
        >
          <div>
            <p className="flex items-center gap-2 font-medium">
              {t('version', { version: item.version })}
              {index === 0 && <Badge tone="accent">{t('inForce')}</Badge>}
            </p>
            <p className="text-[13px] wrap-anywhere text-muted">
              {actorName(item.actor)} · <ExactTime at={item.createdAt} />
            </p>
          </div>
          <div className="space-y-1">{children(item)}</div>
        </li>
      ))}
    </ol>
  )
}
