/** Real money and test money never share a counter, a payee or an approval. */
export const MONEY_KINDS = ['real', 'test'] as const
export type MoneyKind = (typeof MONEY_KINDS)[number]

export const MICROS_PER_USD = 1_000_000n
export const MICROS_PER_CENT = 10_000n

/** The largest amount that a person may set. Sums of many such amounts still fit Postgres's bigint. */
export const MAX_MICROS = 1_000_000_000n * MICROS_PER_USD

/** The form of money at every interface: at least two decimals, and as many more as it needs. */
export function formatUsd(micros: bigint): string {
  if (micros < 0n) return `-${formatUsd(-micros)}`
  const fraction = (micros % MICROS_PER_USD).toString().padStart(6, '0')
  return `${micros / MICROS_PER_USD}.${fraction.replace(/0{1,4}$/, '')}`
}

export function formatUsdIfSet(micros: bigint | null | undefined): string | undefined {
  return typeof micros === 'bigint' ? formatUsd(micros) : undefined
}

export type UsdProblem = 'not_an_amount' | 'ambiguous' | 'too_precise' | 'too_large'
export type ParsedUsd = { micros: bigint } | { problem: UsdProblem }

const CURRENCY_MARK = /^(?:US\$|\$|USDC?)\s*|\s*(?:\$|USDC?)$/gi
const COMMA_THEN_THREE_DIGITS = /^[1-9]\d{0,2},\d{3}$/
const SPELLINGS = [
  /^(\d*)(?:[.,](\d*))?$/,
  /^([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$/,
  /^([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$/,
  /^([1-9]\d{0,2}(?:[\s'’]\d{3})+)(?:[.,](\d+))?$/,
]

/** `1.000` is one to a program and in English, and a thousand in much of the Spanish-speaking world. */
export function pointMayGroupThousands(typed: string): boolean {
  return /^[1-9]\d{0,2}\.\d{3}$/.test(typed.trim().replace(CURRENCY_MARK, ''))
}

/** Reads an amount as people type it: `$5`, ` 5.00 `, `0,25`, `1,000.50`. */
export function parseUsd(typed: string): ParsedUsd {
  const text = typed.trim().replace(CURRENCY_MARK, '')
  if (COMMA_THEN_THREE_DIGITS.test(text)) return { problem: 'ambiguous' }
  const match = SPELLINGS.map((spelling) => spelling.exec(text)).find((found) => found !== null)
  if (!match || !/\d/.test(text)) return { problem: 'not_an_amount' }

  const whole = (match[1] ?? '').replace(/\D/g, '')
  const fraction = match[2] ?? ''
  if (/[1-9]/.test(fraction.slice(6))) return { problem: 'too_precise' }
  const micros = BigInt(whole + fraction.slice(0, 6).padEnd(6, '0'))
  return micros > MAX_MICROS ? { problem: 'too_large' } : { micros }
}

export function leftUnder(capMicros: bigint, usedMicros: bigint): bigint {
  return usedMicros < capMicros ? capMicros - usedMicros : 0n
}
