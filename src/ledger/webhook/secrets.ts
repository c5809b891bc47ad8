import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'

/** The URL counts as a secret, since its query may hold one. */
type Part = 'url' | 'secret'

const boundTo = (organizationId: string, part: Part): string => `${organizationId}/decision-webhook/${part}`

export function seal({ secret }: Settings, organizationId: string, part: Part, text: string): string {
  return encrypt(secret, text, boundTo(organizationId, part))
}

export function unseal({ secret }: Settings, organizationId: string, part: Part, encrypted: string): string {
  return decrypt(secret, encrypted, boundTo(organizationId, part))
}
