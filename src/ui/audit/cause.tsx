import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Messages } from '../i18n/messages'

/** One of Stripe's many codes is shown as it is, to be looked up there. */
export function Cause({ code }: { code: string }): ReactNode {
  const t = useTranslations('audit.causes')
  const key = code as keyof Messages['audit']['causes']
  return t.has(key) ? t(key) : <code className="text-[13px]">{code}</code>
}
