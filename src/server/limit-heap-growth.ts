import { setFlagsFromString } from 'node:v8'

/** What Prisma returns outlives a minor collection, and V8 would let that garbage grow to three times what is live. */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=50')
}
