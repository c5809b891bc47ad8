export const ROLES = ['viewer', 'member', 'auditor', 'admin', 'owner'] as const
export type Role = (typeof ROLES)[number]

export type Permission = 'read' | 'readAll' | 'freezeLinked' | 'administer' | 'own'

/** Who may do what. The API enforces this table, and the dashboard explains a disabled control from it. */
export const PERMISSIONS: Record<Permission, readonly Role[]> = {
  /** Read agents, payments, approvals, payees and budgets. */
  read: ROLES,
  /** Also read the audit, keys, members and invitations. */
  readAll: ['auditor', 'admin', 'owner'],
  /** Freeze an agent that is linked to oneself. */
  freezeLinked: ['member', 'admin', 'owner'],
  /** Change agents, keys, policies and payees; decide approvals; freeze and unfreeze. */
  administer: ['admin', 'owner'],
  /** Invite and remove people, give roles, and change the organization's settings. */
  own: ['owner'],
}

export function may(role: Role, permission: Permission): boolean {
  return PERMISSIONS[permission].includes(role)
}

export function mayFreezeAgent(member: { id: string; role: Role }, agent: { memberId: string | null }): boolean {
  return may(member.role, agent.memberId === member.id ? 'freezeLinked' : 'administer')
}
