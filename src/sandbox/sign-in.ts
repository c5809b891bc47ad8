import { createTRPCClient, httpLink, type TRPCClient } from '@trpc/client'
import type { AppRouter } from '@/api/app-router'
import { fault } from '@/core/errors'
import type { Credentials } from './info'

/** Signs in as a browser does, and gives the cookie. */
export async function fetchCookie(url: string, person: Credentials['owner']): Promise<string> {
  const response = await fetch(`${url}/api/auth/sign-in/email`, {
    method: 'POST',
    headers: { origin: url, 'content-type': 'application/json' },
    body: JSON.stringify(person),
  })
  const body = await response.text()
  if (!response.ok) throw fault('unauthorized', 'sign_in_failed', `Signing in failed (${response.status}): ${body}`)
  return response.headers
    .getSetCookie()
    .map((line) => line.split(';')[0])
    .join('; ')
}

/** The dashboard's API as that person. */
export async function signIn(url: string, person: Credentials['owner']): Promise<TRPCClient<AppRouter>> {
  const cookie = await fetchCookie(url, person)
  return createTRPCClient<AppRouter>({
    links: [httpLink({ url: `${url}/api/trpc`, headers: { origin: url, cookie } })],
  })
}
