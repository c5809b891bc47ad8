import type pg from 'pg'
import { busy } from './command'

export const PAYMENTS_CONNECTIONS = 12
/** Each lane, urgent (cards) and ordinary, leaves four connections for the other. */
const MAX_PER_LANE = 8
const MAX_WAIT_MS = 5000

/** A request for a connection. It is urgent if a card authorization is waiting on it. */
export interface Claim {
  isUrgent: boolean
}

/** Shares the payments' connections, so that a card never waits behind anything but other cards. */
export interface Connections {
  use<Result>(claim: Claim, work: (connection: pg.PoolClient) => Promise<Result>): Promise<Result>
  /** Makes a claim urgent, even one that is already waiting. */
  makeUrgent(claim: Claim): void
}

interface Lane {
  inUse: number
  waiting: Map<Claim, (lane: Lane) => void>
}

export function shareConnections(pool: pg.Pool): Connections {
  const urgent: Lane = { inUse: 0, waiting: new Map() }
  const ordinary: Lane = { inUse: 0, waiting: new Map() }
  const laneOf = ({ isUrgent }: Claim): Lane => (isUrgent ? urgent : ordinary)
  const hasRoom = (lane: Lane): boolean =>
    lane.inUse < MAX_PER_LANE && urgent.inUse + ordinary.inUse < PAYMENTS_CONNECTIONS

  const connect = (): Promise<pg.PoolClient> => pool.connect().catch((cause: unknown) => Promise.reject(busy(cause)))

  function admitWaiting(): void {
    for (const lane of [urgent, ordinary])
      for (const [claim, admit] of lane.waiting) {
        if (!hasRoom(lane)) break
        lane.waiting.delete(claim)
        lane.inUse++
        admit(lane)
      }
  }

  function enter(claim: Claim): Promise<Lane> {
    return new Promise((resolve, reject) => {
      const giveUp = setTimeout(() => laneOf(claim).waiting.delete(claim) && reject(busy()), MAX_WAIT_MS)
      laneOf(claim).waiting.set(claim, (lane) => {
        clearTimeout(giveUp)
        resolve(lane)
      })
      admitWaiting()
    })
  }

  return {
    async use(claim, work) {
      const lane = await enter(claim)
      let connection: pg.PoolClient | undefined
      let hasFailed = true
      try {
        connection = await connect()
        const result = await work(connection)
        hasFailed = false
        return result
      } finally {
        // Closing a connection rolls back, in whatever state it was left.
        connection?.release(hasFailed)
        lane.inUse--
        admitWaiting()
      }
    },
    makeUrgent(claim) {
      const admit = ordinary.waiting.get(claim)
      claim.isUrgent = true
      if (!admit) return
      ordinary.waiting.delete(claim)
      urgent.waiting.set(claim, admit)
      admitWaiting()
    },
  }
}
