import Negotiator from 'negotiator'
import { cookies, headers } from 'next/headers'
import { type Locale, LOCALES } from '../i18n/locales'
import { PREFERENCE_COOKIES, type Theme, THEMES } from './preferences'

export async function readPreferences(): Promise<{ locale: Locale; theme: Theme }> {
  const jar = await cookies()
  const accepted = (await headers()).get('accept-language') ?? undefined
  const wanted =
    jar.get(PREFERENCE_COOKIES.locale)?.value ??
    new Negotiator({ headers: { 'accept-language': accepted } }).language(LOCALES)
  return {
    locale: LOCALES.find((locale) => locale === wanted) ?? 'en',
    theme: THEMES.find((theme) => theme === jar.get(PREFERENCE_COOKIES.theme)?.value) ?? 'system',
  }
}
