import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { RuleDefinition } from '@/policy/rules/schema'
import { RuleSentence } from './sentence'

function Wording({ rule, named }: { rule: RuleDefinition; named?: boolean }): ReactNode {
  const t = useTranslations('rules')
  return (
    <>
      {named && `${rule.name}: `}
      <RuleSentence rule={rule} />
      {rule.mode === 'observe' && ` (${t('onlyObserved')})`}
    </>
  )
}

/** A rule as it was and as it became. One that was made or removed has only one side. */
export function RuleChange({ before, after }: { before?: RuleDefinition; after?: RuleDefinition }): ReactNode {
  const isNamed = before && after && before.name !== after.name
  return (
    <div className="mt-0.5 text-[13px] wrap-anywhere">
      {before && (
        <del className="block text-muted">
          <Wording rule={before} named={isNamed} />
        </del>
      )}
      {after && <Wording rule={after} named={isNamed} />}
    </div>
  )
}
