import type { Services } from '@/ledger/services'

/** Half an hour of the minute's jobs. */
const PROMPT_TRIES = 30

/**
 * Counts an attempt to catch up after a restore, and returns whether it may run ahead of the usual schedule. After many
 * failures it may not, or it would use up Stripe's read allowance. Saving the key again resets the count.
 */
export function mayHurry(
  services: Services,
  what: 'cards' | 'refunds',
  connection: { organizationId: string; encryptedSecrets: string },
): boolean {
  const counts = services.once('stripe-catch-ups', () => new Map<string, { secrets: string; tries: number }>())
  const [name, secrets] = [`${what} ${connection.organizationId}`, connection.encryptedSecrets]
  const earlier = counts.get(name)
  const tries = earlier?.secrets === secrets ? earlier.tries + 1 : 1
  counts.set(name, { secrets, tries })
  return tries <= PROMPT_TRIES
}
