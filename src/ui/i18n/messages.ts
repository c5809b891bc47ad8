import en from './en'
import es from './es'
import type { Locale } from './locales'

export type Messages = typeof en

export const MESSAGES: Record<Locale, Messages> = { en, es }

declare module 'next-intl' {
  interface AppConfig {
    Locale: Locale
    Messages: Messages
  }
}
