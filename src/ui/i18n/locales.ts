/** Each language in its own words. */
export const LANGUAGE_NAMES = { en: 'English', es: 'Español' }
export type Locale = keyof typeof LANGUAGE_NAMES
export const LOCALES = Object.keys(LANGUAGE_NAMES) as Locale[]
