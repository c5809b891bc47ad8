import { SECOND_MS } from '@/core/time'
import type { AgentApi, Receipt, ReceiptAnswer } from './agent-api'
import { isFailure } from './failure'
import { waitFor, withinTime } from './waiting'

const WAIT_SECONDS = 3
const RETRY_MS = 5 * SECOND_MS

/**
 * Receipts that the server has yet to take. Until it has one, it thinks that payment is still in flight, and would
 * take the agent's retry for a separate purchase. So a receipt is kept until it is delivered.
 */
export class Receipts {
  /** Each with its attempt, while one is under way. */
  readonly #kept = new Map<Receipt, Promise<ReceiptAnswer | undefined> | undefined>()
  #isRetrySet = false

  constructor(private readonly api: AgentApi) {}

  /** Gives the server's answer if it comes soon. The agent's response does not depend on it. */
  async report(receipt: Receipt): Promise<ReceiptAnswer | undefined> {
    let answer: ReceiptAnswer | undefined
    const attempt = this.#deliver(receipt).then((given) => (answer = given))
    await withinTime(WAIT_SECONDS, undefined, (deadline) => waitFor(attempt, deadline))
    return answer
  }

  /** Delivers every kept receipt, or throws. */
  async flush(): Promise<void> {
    await Promise.all([...this.#kept.keys()].map((receipt) => this.#deliver(receipt)))
  }

  #deliver(receipt: Receipt): Promise<ReceiptAnswer | undefined> {
    const attempt = this.#kept.get(receipt) ?? this.#send(receipt)
    this.#kept.set(receipt, attempt)
    return attempt
  }

  async #send(receipt: Receipt): Promise<ReceiptAnswer | undefined> {
    try {
      const answer = await this.api((api, options) => api.reportReceipt.mutate(receipt, options))
      this.#kept.delete(receipt)
      return answer
    } catch (error) {
      // A payment that the server does not know cannot be mistaken for one in flight.
      if (isFailure(error) && error.code === 'payment_not_found') return void this.#kept.delete(receipt)
      this.#kept.set(receipt, undefined)
      this.#retrySoon()
      throw error
    }
  }

  #retrySoon(): void {
    if (this.#isRetrySet) return
    this.#isRetrySet = true
    setTimeout(() => {
      this.#isRetrySet = false
      // An attempt that fails has already set the next one.
      this.flush().catch(() => undefined)
    }, RETRY_MS).unref()
  }
}
