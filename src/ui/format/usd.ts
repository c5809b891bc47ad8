import { useLocale } from 'next-intl'
import { MICROS_PER_USD } from '@/core/money'

/** Reads an amount as the API gives it. A seller can ask for more than `parseUsd` lets a person type. */
export function microsOf(usd: string): bigint {
  if (usd.startsWith('-')) return -microsOf(usd.slice(1))
  const [whole = '0', fraction = ''] = usd.split('.')
  return BigInt(whole) * MICROS_PER_USD + BigInt(fraction.padEnd(6, '0'))
}

/** With as many decimals as it needs. It is formatted from the string, so no digit is lost to a float. */
export function displayUsd(usd: string, locale: string): string {
  // The US variant of each language writes "$0.25", as amounts are typed and as agents report them.
  const format = new Intl.NumberFormat(`${locale}-US`, { style: 'currency', currency: 'USD', maximumFractionDigits: 6 })
  return format.format(usd as Intl.StringNumericLiteral)
}

export function useUsd(): (usd: string) => string {
  const locale = useLocale()
  return (usd) => displayUsd(usd, locale)
}
