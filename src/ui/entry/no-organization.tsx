import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { signOut } from '../api/auth'
import { LinkButton } from '../kit/button'
import { Form } from '../kit/form'
import { EntryFrame, EntryStep, WIDE_BUTTON } from './frame'

export function NoOrganization({ mayCreate }: { mayCreate: boolean }): ReactNode {
  const t = useTranslations()
  const leave = useMutation({ mutationFn: signOut })
  return (
    <EntryFrame>
      <EntryStep title={t('entry.noOrganization.title')} text={t('entry.noOrganization.text')}>
        {mayCreate && (
          <LinkButton variant="primary" href="/new-organization">
            {t('shell.newOrganization')}
          </LinkButton>
        )}
        <Form
          initial={{}}
          onSubmit={() => leave.mutateAsync()}
          submitLabel={t('shell.signOut')}
          submitLook={{ ...WIDE_BUTTON, variant: 'secondary' }}
        />
      </EntryStep>
    </EntryFrame>
  )
}
