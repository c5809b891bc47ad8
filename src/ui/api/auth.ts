import { z } from 'zod'

const errorSchema = z.object({ code: z.string(), message: z.string() })

/** Fails with an error of the same shape as the API's, so that it is shown in the same way. */
async function post(path: string, body: object): Promise<void> {
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(`/api/auth/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })
  if (response.ok) return
  const { code, message } = errorSchema.parse(await response.json())
  throw Object.assign(new Error(message), { data: { error: code.toLowerCase(), httpStatus: response.status } })
}

export function signIn(credentials: { email: string; password: string }): Promise<void> {
  return post('sign-in/email', credentials)
}

export function changePassword(passwords: { currentPassword: string; newPassword: string }): Promise<void> {
  return post('change-password', passwords)
}

/** As a mutation, it has the shell find the session gone and load the sign-in page. */
export function signOut(): Promise<void> {
  return post('sign-out', {})
}
