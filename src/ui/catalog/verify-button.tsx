import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { useErrorText } from '../api/errors'
import { Button, type ButtonLook } from '../kit/button'
import { useDisabledReason } from '../shell/viewer'
import type { Endpoint } from './seller'

type Props = ButtonLook & Partial<Pick<Endpoint, 'url' | 'method'>> & { id: string }

/** Verifies one endpoint, or those checked longest ago. What it finds shows on the seller's entry. */
export function VerifyButton({ id, url, method, ...look }: Props): ReactNode {
  const t = useTranslations('catalog')
  const errorText = useErrorText()
  const { mutate, isPending, error } = useMutation(useTRPC().catalog.verify.mutationOptions())
  return (
    <>
      <Button
        {...look}
        busy={isPending}
        disabledReason={useDisabledReason('administer')}
        onClick={() => mutate({ id, url, method })}
      >
        {t('verify')}
      </Button>
      {error && (
        <span role="alert" className="text-[13px] text-bad">
          {errorText(error)}
        </span>
      )}
    </>
  )
}
