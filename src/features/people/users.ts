import { hashPassword } from 'better-auth/crypto'
import { z } from 'zod'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH } from '@/core/passwords'
import { nameSchema } from '@/core/schemas'
import type { Queries } from '@/platform/database'

export const emailSchema = z.string().trim().toLowerCase().max(254).pipe(z.email('must be an email address'))

export const passwordSchema = z
  .string()
  .min(MIN_PASSWORD_LENGTH, `must have at least ${MIN_PASSWORD_LENGTH} characters`)
  .max(MAX_PASSWORD_LENGTH, `must have at most ${MAX_PASSWORD_LENGTH} characters`)

export const accountSchema = z.strictObject({ name: nameSchema, email: emailSchema, password: passwordSchema })
export type AccountInput = z.output<typeof accountSchema>

export const personSchema = z.object({ id: z.string(), name: z.string(), email: z.string() })
export type Person = z.infer<typeof personSchema>

export interface NewUser extends Person {
  passwordHash: string
}

/** Hashing is slow, so it comes before the transaction that stores the user. */
export async function prepareUser({ name, email, password }: AccountInput): Promise<NewUser> {
  return { id: newId('user'), name, email, passwordHash: await hashPassword(password) }
}

/** Fails if the email address has an account, and leaves that account unchanged. */
export async function insertUser(db: Queries, { passwordHash, ...person }: NewUser): Promise<Person> {
  const { count } = await db.user.createMany({ data: person, skipDuplicates: true })
  if (count === 0) throw fault('conflict', 'email_taken', `${person.email} already has an account. Sign in instead.`)
  const { id } = person
  await db.account.create({ data: { id, accountId: id, userId: id, providerId: 'credential', password: passwordHash } })
  return person
}

/** The secret part of a set-up or invitation link. */
export const tokenSchema = z.string().trim().max(200)
