import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Messages } from '../i18n/messages'

/** One of Stripe's many codes is shown as it is, to be looked up there. */
export function Cause({ code }: { code: string }): ReactNode {
  const t = useTranslations('audit.causes')
  const key = code as keyof Messages['audit']['causes']
  return t.has(key) ? t(key) : <code className="text-[13px]">{code}</code>
}

/** Why CDP's signature was not handed out: a fault at CDP, or a denial that came about meanwhile. */
export function SigningCause({ code }: { code: string }): ReactNode {
  const t = useTranslations()
  const reason = `reasons.${code as keyof Messages['reasons']}.title` as const
  const error = `errors.${code as Extract<keyof Messages['errors'], `cdp_${string}`>}` as const
  if (t.has(reason)) return t(reason)
  return t.has(error) ? t(error) : <Cause code={code} />
}
