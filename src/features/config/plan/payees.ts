import { chunk } from 'es-toolkit'
import { addKnownPayee, blockPayees, removeKnownPayee, unblockPayee } from '../../payees/router'
import { type Config, keyOfPayee } from '../schema'
import { added, byKey, missingFrom, type Planning, removed } from './step'

const BLOCKED_PER_STEP = 2000
const BLOCKED_PER_WEIGHT = 25

export function planPayees(planning: Planning, { payees, blockedPayees }: Config): void {
  const { state } = planning
  const [known, wanted] = [byKey(state.payees, keyOfPayee), byKey(payees, keyOfPayee)]
  for (const [key, { id, ...payee }] of known) {
    if (wanted.has(key)) continue
    planning.remove({
      changes: [removed('payees', payee, false)],
      run: ({ tx, actor }) => removeKnownPayee(tx, actor, { id }),
    })
  }
  for (const [key, payee] of wanted) {
    if (known.has(key)) continue
    planning.add({ changes: [added('payees', payee, true)], run: ({ tx, actor }) => addKnownPayee(tx, actor, payee) })
  }

  for (const address of missingFrom(blockedPayees, state.blockedPayees)) {
    planning.remove({
      changes: [removed('blockedPayees', address, true)],
      run: ({ tx, actor }) => unblockPayee(tx, actor, { address }),
    })
  }
  const blocking = missingFrom(state.blockedPayees, blockedPayees)
  for (const addresses of chunk(blocking, BLOCKED_PER_STEP)) {
    planning.add({
      changes: addresses.map((address) => added('blockedPayees', address, false)),
      weight: Math.ceil(addresses.length / BLOCKED_PER_WEIGHT),
      run: ({ tx, actor }) => blockPayees(tx, actor, { addresses }),
    })
  }
}
