import type { Language } from '@/core/languages'
import type { Organization } from '@/generated/prisma/client'
import { isoOrNull } from '../procedures/view'

export interface OrganizationView {
  id: string
  name: string
  /** Of its messages in Slack and email. */
  language: Language
  approvalLifetimeMinutes: number
  frozenAt: string | null
  /** Set from a restore until it is unfrozen. */
  restoredAt: string | null
  createdAt: string
}

export function toOrganizationView(organization: Organization): OrganizationView {
  return {
    id: organization.id,
    name: organization.name,
    language: organization.language,
    approvalLifetimeMinutes: organization.approvalLifetimeSeconds / 60,
    frozenAt: isoOrNull(organization.frozenAt),
    restoredAt: isoOrNull(organization.restoredAt),
    createdAt: organization.createdAt.toISOString(),
  }
}
