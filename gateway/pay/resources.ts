import { join } from 'node:path'
import type { SharedResources } from '@/client/client'
import { denial, type Failure, notPublic } from '@/client/failure'
import { GATEWAY_KEY_HEADER } from '@/core/agent-request'
import { hostOf, isLoopback } from '@/core/hosts'
import { MAX_RESULT_BODY_BYTES } from '@/core/limits'
import { createDnsResolver, sharingLookups } from '@/http/dns'
import { type GuardedRequest, HttpClient } from '@/http/http-client'
import { resolveBySystem, type Resolver } from '@/http/public-address'
import { type GuardSettings, isAllowedHost } from '@/platform/outbound/guard'
import type { GatewaySettings } from '../settings'
import { AnswerFolders } from './answer-folders'

/** What `budgetbrake demo-seller` sells, on its default port. */
const DEMO_SELLER = /^GET http:\/\/(?:127\.0\.0\.1|localhost):4021\/(?:weather|report)$/

/** The gateway's way to the server, its store of answers, and for each agent connections of its own to sellers. */
export function openShared(settings: GatewaySettings, resolve: Resolver | undefined): SharedResources {
  const sellerOptions = {
    notPublic: addressRefused,
    isPaced: true,
    mustBePublic: (request: GuardedRequest) => mustBePublic(settings, request),
    resolve: sharingLookups(resolve ?? createDnsResolver()),
    // A host that the operator exempts may be known only to the hosts file, or under a search domain.
    resolveAny: sharingLookups(resolve ?? resolveBySystem),
  }
  const limits = { totalMb: settings.responsesMb, agentMb: settings.agentResponsesMb }
  return {
    serverUrl: settings.serverUrl,
    serverHeaders: { [GATEWAY_KEY_HEADER]: settings.gatewayKey },
    http: new HttpClient({ notPublic }),
    answers: new AnswerFolders(join(settings.folder, 'answers'), limits),
    inlineBytes: MAX_RESULT_BODY_BYTES,
    isolation: { connectSellers: () => new HttpClient(sellerOptions), maxOpenRequests: settings.agentRequests },
  }
}

/** A policy is an organization's and the network is the operator's, so naming a host in a policy exempts nothing. */
export function mustBePublic({ allowedHosts, allowPublicHosts }: GuardSettings, request: GuardedRequest): boolean {
  const { url, method, requirePublicAddress: isUnnamed } = request
  if (isAllowedHost(allowedHosts, url)) return false
  if (!allowPublicHosts) throw addressRefused(hostOf(url), 'is not among the hosts that this gateway may call')
  if (!isUnnamed && DEMO_SELLER.test(`${method} ${url.origin}${url.pathname}`)) return false
  if (isLoopback(url)) throw addressRefused(hostOf(url))
  return true
}

function addressRefused(host: string, cause = 'has no public address'): Failure {
  const message = `${host} ${cause}. The gateway's operator can exempt it in BUDGETBRAKE_ALLOWED_HOSTS, with its port unless that is 443.`
  return denial('host_not_allowed', message, { host })
}
