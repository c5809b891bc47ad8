import type { KeyAlias, Payment } from '@/generated/prisma/client'

/** Which payment each idempotency key names, among those that a transaction has seen. */
export class KeyIndex {
  readonly addedAliases: KeyAlias[] = []
  private readonly paymentIds = new Map<string, string>()

  find(agentId: string, idempotencyKey: string): string | undefined {
    return this.paymentIds.get(`${agentId} ${idempotencyKey}`)
  }

  remember(agentId: string, idempotencyKey: string, paymentId: string): void {
    this.paymentIds.set(`${agentId} ${idempotencyKey}`, paymentId)
  }

  /** Makes a further key name this payment, so that it can never start another. */
  addAlias({ id: paymentId, organizationId, agentId }: Payment, idempotencyKey: string): void {
    if (this.find(agentId, idempotencyKey)) return
    this.remember(agentId, idempotencyKey, paymentId)
    this.addedAliases.push({ organizationId, agentId, idempotencyKey, paymentId })
  }
}
