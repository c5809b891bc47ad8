export const THEMES = ['system', 'light', 'dark'] as const
export type Theme = (typeof THEMES)[number]

/** Kept in cookies, so that the first paint is already in the right language and colours. */
export const PREFERENCE_COOKIES = { locale: 'budgetbrake-locale', theme: 'budgetbrake-theme' }

const YEAR_SECONDS = 365 * 24 * 60 * 60

export function savePreference(name: keyof typeof PREFERENCE_COOKIES, value: string): void {
  document.cookie = `${PREFERENCE_COOKIES[name]}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`
}
