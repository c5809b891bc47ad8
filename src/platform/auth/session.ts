import { authOf, type AuthServices } from './auth'

export interface SignedIn {
  sessionId: string
  user: { id: string; name: string; email: string }
}

/** Reads the session of a request's cookie. Given the response's headers, it also renews the session. */
export async function readSession(
  services: AuthServices,
  headers: Headers,
  responseHeaders?: Headers,
): Promise<SignedIn | null> {
  const query = { disableRefresh: !responseHeaders }
  const found = await authOf(services).api.getSession({ headers, query, returnHeaders: true })
  if (responseHeaders) copyCookies(found.headers, responseHeaders)
  if (!found.response) return null
  const { id, name, email } = found.response.user
  return { sessionId: found.response.session.id, user: { id, name, email } }
}

/** Signs in a person whose account has just been made. */
export async function startSession(
  services: AuthServices,
  { email, password }: { email: string; password: string },
  headers: Headers,
  responseHeaders: Headers,
): Promise<void> {
  const started = await authOf(services).api.signInEmail({ body: { email, password }, headers, returnHeaders: true })
  copyCookies(started.headers, responseHeaders)
}

function copyCookies(from: Headers, to: Headers): void {
  for (const cookie of from.getSetCookie()) to.append('set-cookie', cookie)
}
