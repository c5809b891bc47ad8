import { skipToken, useMutation, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import { type ReactElement, type ReactNode } from 'react'
import { useWatch } from 'react-hook-form'
import type { RuleView } from '@/features/rules/view'
import type { Holder } from '@/policy/rules/rule'
import { useTRPC } from '../../api/client'
import { Backtest, ONCE, usePaused } from '../../backtest/backtest'
import { FormDialog } from '../../kit/dialog'
import { RuleSentence } from '../sentence'
import { RuleFields, Templates } from './rule-fields'
import { BLANK_RULE, previewOf, type RuleValues, toRuleInput, toRuleValues } from './rule-values'

function Preview({ holder }: { holder: Holder }): ReactNode {
  const t = useTranslations()
  const values = useWatch() as RuleValues
  const draft = previewOf(values)
  // Its mode and expiry do not change what a backtest finds.
  const rule = usePaused(draft && { name: draft.name, when: draft.when, then: draft.then })
  const query = useQuery(useTRPC().rules.backtest.queryOptions(rule ? { ...holder, rule } : skipToken, ONCE))
  return (
    <div className="grid grid-cols-1 gap-3 self-start lg:sticky lg:top-0">
      <div className="rounded-lg bg-accent-soft p-4">
        <h3 className="text-xs font-medium text-accent-ink">{t('rules.readsAs')}</h3>
        <p role="status" className="mt-1 text-base font-medium wrap-anywhere">
          {draft ? <RuleSentence rule={draft} /> : t('rules.incomplete')}
        </p>
        {values.observe && <p className="mt-1 text-[13px]">{t('rules.observeHelp')}</p>}
      </div>
      <Backtest query={query} idle={draft ? undefined : t('backtest.rule.incomplete')} help={t('backtest.rule.help')} />
    </div>
  )
}

interface RuleEditorProps {
  holder: Holder
  /** Without one, it makes a new rule. */
  rule?: RuleView
  trigger: ReactElement
}

export function RuleEditor({ holder, rule, trigger }: RuleEditorProps): ReactNode {
  const t = useTranslations()
  const trpc = useTRPC()
  const create = useMutation(trpc.rules.create.mutationOptions())
  const update = useMutation(trpc.rules.update.mutationOptions())
  // The version travels with the values, so that saving cannot undo a change made since the form was opened.
  const initial = { ...toRuleValues(rule ?? BLANK_RULE), version: rule?.version }
  const save = (values: typeof initial): Promise<unknown> =>
    rule
      ? update.mutateAsync({ id: rule.id, rule: toRuleInput(values), expectedVersion: values.version })
      : create.mutateAsync({ ...holder, rule: toRuleInput(values) })
  return (
    <FormDialog
      wide
      trigger={trigger}
      title={rule ? t('rules.editTitle', { name: rule.name }) : t('rules.new')}
      description={t(`rules.appliesTo.${holder.scope}`)}
      initial={initial}
      submitLabel={t('common.save')}
      onSubmit={save}
    >
      <div className="grid grid-cols-1 gap-x-8 gap-y-5 lg:grid-cols-[minmax(0,1fr)_22rem]">
        <div className="grid grid-cols-1 content-start gap-4">
          {!rule && <Templates scope={holder.scope} />}
          <RuleFields scope={holder.scope} />
        </div>
        <Preview holder={holder} />
      </div>
    </FormDialog>
  )
}
