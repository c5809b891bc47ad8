import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Badge } from '../kit/badge'
import { toInertText } from '@/core/inert-text'

export function InertText({ text }: { text: string }): ReactNode {
  const t = useTranslations('common')
  return <bdi className="wrap-anywhere whitespace-pre-line">{toInertText(text, t('hiddenLink'))}</bdi>
}

export function Unverified({ label, children }: { label: string; children: ReactNode }): ReactNode {
  const t = useTranslations('common')
  return (
    <figure className="min-w-0 rounded-lg border border-dashed border-line-strong px-3 py-2.5">
      <figcaption className="mb-1 flex flex-wrap items-center gap-2 text-xs font-medium text-muted">
        {label}
        <Badge>{t('unverified')}</Badge>
      </figcaption>
      {/* Clipped, so that stacked accents cannot cover our own text. */}
      <div tabIndex={0} className="max-h-44 overflow-y-auto">
        {children}
      </div>
    </figure>
  )
}

interface DeclaredProps {
  sellerText?: string | null
  context?: Record<string, string> | null
}

/** What the seller and the agent said of a payment. */
export function Declared({ sellerText, context }: DeclaredProps): ReactNode {
  const t = useTranslations('facts')
  const entries = Object.entries(context ?? {})
  return (
    <>
      {sellerText && (
        <Unverified label={t('sellerText')}>
          <InertText text={sellerText} />
        </Unverified>
      )}
      {entries.length > 0 && (
        <Unverified label={t('context')}>
          {entries.map(([name, value]) => (
            <p key={name}>
              <span className="text-muted">
                <InertText text={name} />:
              </span>{' '}
              <InertText text={value} />
            </p>
          ))}
        </Unverified>
      )}
    </>
  )
}
