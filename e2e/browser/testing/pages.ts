import { signIn } from '@/sandbox/sign-in'
import type { SandboxInfo } from '@/sandbox/info'

/** The path of every page, for a sandbox in which the demo has played. */
export async function listPages(sandbox: SandboxInfo) {
  const api = await signIn(sandbox.url, sandbox.owner)
  const [payments, denials, approvals, mandates, teams] = await Promise.all([
    api.payments.list.query({}),
    api.payments.denials.list.query({}),
    api.approvals.list.query({}),
    api.mandates.list.query({}),
    api.teams.list.query({}),
  ])
  const agent = `/app/agents/${sandbox.agents.intern.id}`
  return [
    '/app',
    '/app/approvals',
    '/app/approvals/history',
    ...approvals.items.slice(-2).map(({ id }) => `/app/approvals/${id}`),
    '/app/approvals/mandates',
    `/app/mandates/${mandates.items[0].id}`,
    '/app/agents',
    '/app/agents/new',
    agent,
    ...['policy', 'rules', 'keys', 'wallet', 'connect', 'settings'].map((tab) => `${agent}/${tab}`),
    '/app/teams',
    '/app/teams/rules',
    ...['', '/rules', '/settings'].map((tab) => `/app/teams/${teams.items[0].id}${tab}`),
    '/app/payments',
    `/app/payments/${payments.items[0].id}`,
    '/app/payments/denials',
    `/app/payments/denials/${denials.items[0].id}`,
    '/app/payments/transfers',
    '/app/audit',
    '/app/settings',
    ...['people', 'payees', 'notifications', 'webhook', 'account'].map((tab) => `/app/settings/${tab}`),
    '/new-organization',
    '/sign-in',
    '/sign-up',
    '/setup',
  ]
}
