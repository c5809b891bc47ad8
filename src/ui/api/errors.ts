import { useTranslations } from 'next-intl'
import { z } from 'zod'
import type { Messages } from '../i18n/messages'

const apiErrorSchema = z.object({ message: z.string(), data: z.object({ error: z.string(), httpStatus: z.number() }) })

interface Failure {
  code: string
  message: string
  httpStatus?: number
}

/** An error without one of the server's codes means that no answer of the server's came. */
export function toFailure(error: unknown): Failure {
  const { data: answer } = apiErrorSchema.safeParse(error)
  if (!answer) return { code: 'server_unreachable', message: '' }
  return { code: answer.data.error, message: answer.message, httpStatus: answer.data.httpStatus }
}

export function useErrorText(): (error: unknown) => string {
  const t = useTranslations('errors')
  return (error) => {
    const { code, message } = toFailure(error)
    const key = code as keyof Messages['errors']
    return t.has(key) ? t(key, { message }) : message
  }
}
