import { hostOf } from '@/core/hosts'
import type { Statement } from '@/ledger/books/sql'
import type { Caller } from '@/ledger/command'
import { denyHost } from '@/ledger/purchase/deny-host'
import type { Services } from '@/ledger/services'
import { allowsHost } from '@/policy/checks/reach'
import { toRequestSpend } from './candidates'
import { resourceOf } from './to-purchase'

export type HostCheck =
  { allowed: true; requirePublicAddress: boolean } | { allowed: false; host: string; reasons: ['host_not_allowed'] }

const READ_HOSTS: Statement = {
  name: 'read-hosts',
  text: `SELECT (policy -> 'allowHosts')::text AS result FROM agents WHERE id = $1`,
}

/** Whether an agent may contact a URL at all, paid or not. A refusal is recorded. */
export async function checkX402Host({ ledger }: Services, caller: Caller, url: URL): Promise<HostCheck> {
  const host = hostOf(url)
  const allowHosts = (await ledger.read<string[]>(READ_HOSTS, [caller.agentId])) ?? []
  // Nobody chose a host that only a wildcard admits, so it may not lead into a private network.
  if (allowsHost({ allowHosts }, host)) return { allowed: true, requirePublicAddress: !allowHosts.includes(host) }
  await ledger.submit(denyHost(caller, toRequestSpend(caller.agentId, url), { resource: resourceOf(url) }))
  return { allowed: false, host, reasons: ['host_not_allowed'] }
}
