/** Something that goes wrong with a request to the stand-in. */
export interface Fault {
  /** The start of its method and path, like `POST /v1/refunds`. */
  on: string
  /** How many requests it strikes. One by default. */
  times?: number
  before?: () => Promise<unknown>
  /** Awaited once the work is done, and before the answer. */
  after?: () => Promise<unknown>
  /** Answered in place of the result. A 500 is stored under the request's idempotency key. */
  status?: number
  body?: object
  /** Cuts the connection in place of an answer. */
  reset?: boolean
  /** With `status` or `reset`: whether the work happened all the same, or will once Stripe repairs it. */
  effect?: 'none' | 'done' | 'later'
}

export function takeFault(faults: Fault[], request: string): Fault | undefined {
  const fault = faults.find(({ on }) => request.startsWith(on))
  if (!fault) return undefined
  fault.times = (fault.times ?? 1) - 1
  if (fault.times <= 0) faults.splice(faults.indexOf(fault), 1)
  return fault
}
