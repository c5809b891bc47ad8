import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { ALLOWANCE_DAYS, CATEGORIES, DELAY_HOURS, FIGURE_OF, FIGURES, RUN_GAP_MINUTES } from '@/features/savings/method'
import { Badge } from '../kit/badge'
import { Card } from '../kit/card'

const PRINCIPLES = ['delay', 'loop', 'funds', 'never'] as const

function Terms({ title, terms }: { title: string; terms: { name: string; text: string }[] }): ReactNode {
  return (
    <div>
      <h3 className="mb-2.5 border-b pb-2 text-xs font-medium text-muted">{title}</h3>
      <dl className="space-y-2.5 text-[13px]">
        {terms.map(({ name, text }) => (
          <div key={name}>
            <dt className="font-medium">{name}</dt>
            <dd className="text-muted">{text}</dd>
          </div>
        ))}
      </dl>
    </div>
  )
}

export function MethodCard({ version }: { version: number }): ReactNode {
  const t = useTranslations('savings')
  return (
    <Card
      title={t('method.title')}
      description={t('method.text')}
      action={<Badge>{t('method.version', { version })}</Badge>}
    >
      <div className="grid grid-cols-1 gap-x-8 gap-y-5 md:grid-cols-3">
        {FIGURES.map((figure) => (
          <Terms
            key={figure}
            title={t(`figures.${figure}.title`)}
            terms={CATEGORIES.filter((id) => FIGURE_OF[id] === figure).map((id) => ({
              name: t(`categories.${id}.title`),
              text: t(`categories.${id}.text`),
            }))}
          />
        ))}
        <Terms
          title={t('leftOut')}
          terms={PRINCIPLES.map((id) => ({
            name: t(`method.${id}.title`),
            text: t(`method.${id}.text`, { hours: DELAY_HOURS, minutes: RUN_GAP_MINUTES, days: ALLOWANCE_DAYS }),
          }))}
        />
      </div>
    </Card>
  )
}
