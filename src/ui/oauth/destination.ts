import { useTranslations } from 'next-intl'
import { isLoopback } from '@/core/hosts'

/** Says who receives what is sent to a redirect URI. Unlike its name, an application cannot make this up. */
export function useDestination(): (redirectUri: string) => string {
  const t = useTranslations('oauth')
  return (redirectUri) => {
    const url = new URL(redirectUri)
    // In an application's own scheme, what looks like a host is only text.
    if (!/^https?:$/.test(url.protocol)) return t('byScheme', { scheme: url.protocol })
    return isLoopback(url) ? t('local') : url.host
  }
}
