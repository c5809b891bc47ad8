import { type Evidence, type Movement, type Report, spendersOf, startOfWindow } from './evidence'
import type { Cap } from './run'
import { sum, usd } from './values'

/** No movement was allowed that, with all that had been allowed or was known to have moved by then, passed a cap. */
export function checkCaps({ run }: Evidence, movements: Movement[], report: Report): void {
  for (const cap of run.caps) {
    const windowOf = ({ at }: Movement): number => (cap.of === 'mandate' ? 0 : +startOfWindow(at, cap.window ?? 'day'))
    const under = movements.filter((movement) => spendersOf(run, movement).includes(cap.id))
    for (const movement of under.toSorted((one, other) => +one.at - +other.at)) {
      const breach = findBreach(
        cap,
        movement,
        under.filter((other) => windowOf(other) === windowOf(movement)),
      )
      if (!breach) continue
      const name = `${cap.rule ?? 'cap'} of ${cap.of} ${cap.id}`
      report('over_budget', `Payment ${movement.name} of ${usd(movement.micros)} passed the ${name}: ${breach}.`)
      break
    }
  }
}

function findBreach({ maxMicros, maxPayments }: Cap, last: Movement, movements: Movement[]): string | undefined {
  if (last.allowedMicros === 0n) return undefined
  const allowed = movements.filter(({ at, allowedMicros }) => at <= last.at && allowedMicros > 0n)
  const known = movements.filter(({ knownAt }) => knownAt && knownAt < last.at)
  const allowedMicros = sum(allowed.map((movement) => movement.allowedMicros))
  const roundMicros = sum(known.map((movement) => movement.micros - movement.allowedMicros))
  if (maxMicros !== undefined && allowedMicros + roundMicros > maxMicros) {
    const round = roundMicros > 0n ? `, beside ${usd(roundMicros)} known to have gone round the product` : ''
    return `with it ${usd(allowedMicros)} was allowed and moved${round}, and the cap is ${usd(maxMicros)}`
  }
  const payments = [...new Set([...allowed, ...known])].filter((movement) => movement.payments).length
  if (maxPayments === undefined || last.payments === 0 || payments <= maxPayments) return undefined
  return `with it ${payments} payments moved, and the cap is ${maxPayments}`
}
