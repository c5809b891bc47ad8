import clsx from 'clsx'
import { Check } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { TONES } from './badge'

export function Steps({ children }: { children: ReactNode }): ReactNode {
  return <ol className="divide-y panel [counter-reset:step]">{children}</ol>
}

interface StepProps {
  title: string
  text: string
  done?: boolean
  children: ReactNode
}

export function Step({ title, text, done, children }: StepProps): ReactNode {
  const t = useTranslations('common')
  return (
    <li className="grid grid-cols-1 gap-x-10 gap-y-4 p-4 [counter-increment:step] sm:p-6 lg:grid-cols-[18rem_minmax(0,1fr)]">
      <div className="flex gap-3">
        <span
          className={clsx(
            'grid size-6 shrink-0 place-items-center rounded-full text-xs font-medium',
            done ? TONES.good : [TONES.neutral, 'before:content-[counter(step)]'],
          )}
        >
          {done && <Check aria-label={t('done')} className="size-3.5!" />}
        </span>
        <div>
          <h2 className="leading-6 font-semibold">{title}</h2>
          <p className="mt-0.5 text-muted">{text}</p>
        </div>
      </div>
      <div className="grid grid-cols-1 content-start gap-4">{children}</div>
    </li>
  )
}
