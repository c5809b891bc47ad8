import type { LookupFunction } from 'node:net'
import { isPublicAddress, lookupAmong, type Resolver } from '@/core/public-address'
import { denial, type Failure } from './failure'

export function notPublic(hostname: string): Failure {
  const message = `${hostname} has no public address. A wildcard allows only public hosts: an admin can allow this one by name.`
  return denial('host_not_allowed', message)
}

export function lookupPublic(resolve: Resolver): LookupFunction {
  return lookupAmong(resolve, isPublicAddress, notPublic)
}
