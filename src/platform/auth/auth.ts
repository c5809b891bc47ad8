import { prismaAdapter } from 'better-auth/adapters/prisma'
import { type Auth, type BetterAuthOptions } from 'better-auth'
import { betterAuth } from 'better-auth/minimal'
import { MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH } from '@/core/passwords'
import type { Database } from '../database'
import type { Log } from '../log'
import { deriveKey, hashToken } from '../secrets'
import type { Settings } from '../settings'

/** What sign-in takes of a process's services. */
export interface AuthServices {
  settings: Settings
  db: Database
  log: Log
  once<Part>(name: string, make: () => Part): Part
}

/** The front door overwrites this header with the caller's address. */
export const SOURCE_OPTIONS = { advanced: { ipAddress: { ipAddressHeaders: ['x-budgetbrake-source'] } } }

export function authOf(services: AuthServices): Auth {
  return services.once('auth', () => betterAuth(optionsOf(services)))
}

function optionsOf({ settings, db, log }: AuthServices): BetterAuthOptions {
  const secret = deriveKey(settings.secret, 'sign-in').toString('hex')
  return {
    secret,
    baseURL: settings.publicUrl,
    database: prismaAdapter(db, { provider: 'postgresql' }),
    emailAndPassword: {
      enabled: true,
      disableSignUp: true,
      minPasswordLength: MIN_PASSWORD_LENGTH,
      maxPasswordLength: MAX_PASSWORD_LENGTH,
    },
    telemetry: { enabled: false },
    // Its limiter also counts right passwords. `guardGuesses` counts only wrong ones.
    rateLimit: { enabled: false },
    // Not its further arguments, which can hold a query's values.
    logger: { level: 'warn', log: (level, message) => log[level]({ part: 'sign-in' }, message) },
    onAPIError: { throw: true },
    advanced: {
      ...SOURCE_OPTIONS.advanced,
      // Cookies ignore ports. With one name, a sandbox and a server on the same machine would sign each other out.
      cookiePrefix: `budgetbrake-${hashToken(secret).slice(0, 8)}`,
      // Its check refuses scripts, which send no Origin. `refuseCrossSite` stands in front instead.
      disableCSRFCheck: true,
      disableOriginCheck: false,
    },
  }
}
