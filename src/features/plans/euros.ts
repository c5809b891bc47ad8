import { fault } from '@/core/errors'
import { MICROS_PER_CENT, parseUsd } from '@/core/money'

const MOST_CENTS = 100_000_000n
const EURO_MARK = /^(?:€|EUR)\s*|\s*(?:€|EUR(?:OS?)?)$/gi
const ONE_SEPARATOR_THEN_THREE_DIGITS = /^[1-9]\d{0,2}[.,]\d{3}$/

/** The form of a price at every interface: `49.00`. */
export function formatEuros(cents: number): string {
  return String(cents).padStart(3, '0').replace(/\d\d$/, '.$&')
}

/** Reads a price as people type it, in cents: `49`, `€49.90`, `49,90 €`, `1.299,00`. */
export function parseEuros(typed: string): number {
  const refuse = (why: string): never => {
    throw fault('invalid', 'invalid_request', `The price ${JSON.stringify(typed)} ${why}.`)
  }
  const digits = typed.trim().replace(EURO_MARK, '')
  if (/\$|USD/i.test(digits)) return refuse('must be in euros')
  if (ONE_SEPARATOR_THEN_THREE_DIGITS.test(digits)) return refuse('can be read in two ways. Write it as 1299 or 12.99')
  const parsed = parseUsd(digits)
  const problem = 'problem' in parsed ? parsed.problem : undefined
  const micros = 'micros' in parsed ? parsed.micros : 0n
  if (problem === 'too_precise' || micros % MICROS_PER_CENT !== 0n) return refuse('has more than two decimals')
  if (problem === 'too_large' || micros / MICROS_PER_CENT > MOST_CENTS) return refuse('is above 1,000,000 euros')
  return problem ? refuse('is not an amount such as 49 or 49.90') : Number(micros / MICROS_PER_CENT)
}
