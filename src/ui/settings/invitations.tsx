import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { Mail, Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Role } from '@/core/roles'
import { type Outputs, PAGED, useTRPC } from '../api/client'
import { RelativeTime } from '../format/time'
import { Badge } from '../kit/badge'
import { Button } from '../kit/button'
import { CodeBlock } from '../kit/copy'
import { Confirm, FormDialog } from '../kit/dialog'
import { Notice } from '../kit/notice'
import { Empty, Paged } from '../kit/states'
import { type Column, Detail, Table } from '../kit/table'
import { EmailField } from '../kit/typed-fields'
import { useRefusal } from '../shell/viewer'
import { RoleField } from './role-field'

type Invitation = Outputs['invitations']['list']['items'][number]

export function Invite(): ReactNode {
  const t = useTranslations('people')
  const create = useMutation(useTRPC().invitations.create.mutationOptions({ gcTime: 0 }))
  const content = create.data && (
    <>
      <CodeBlock label={t('link')} code={create.data.url} />
      <Notice tone="warn">{t('sendLink', { email: create.data.email })}</Notice>
    </>
  )
  return (
    <FormDialog
      trigger={
        <Button refusal={useRefusal('own')}>
          <Plus />
          {t('invite')}
        </Button>
      }
      title={t('invite')}
      description={t('inviteHelp')}
      initial={{ email: '', role: 'viewer' as Role }}
      submitLabel={t('createLink')}
      onSubmit={(values) => create.mutateAsync(values)}
      result={{ content, onClose: create.reset }}
    >
      <EmailField autoComplete="off" />
      <RoleField />
    </FormDialog>
  )
}

function RevokeInvitation({ id, email }: Invitation): ReactNode {
  const t = useTranslations('people.revoke')
  const revoke = useMutation(useTRPC().invitations.revoke.mutationOptions())
  return (
    <Confirm
      danger
      trigger={
        <Button size="small" refusal={useRefusal('own')}>
          {t('label')}
        </Button>
      }
      title={t('title', { email })}
      description={t('text')}
      label={t('label')}
      onConfirm={() => revoke.mutateAsync({ id })}
    />
  )
}

export function InvitationList(): ReactNode {
  const t = useTranslations()
  const invitations = useInfiniteQuery(useTRPC().invitations.list.infiniteQueryOptions({}, PAGED))
  const columns: Column<Invitation>[] = [
    {
      header: t('people.person'),
      cell: ({ email, role, expired }) => (
        <>
          <span className="font-medium wrap-anywhere">{email}</span> {expired && <Badge>{t('people.expired')}</Badge>}
          <Detail>{t(`roles.${role}.title`)}</Detail>
        </>
      ),
    },
    { header: t('people.expires'), secondary: true, cell: ({ expiresAt }) => <RelativeTime at={expiresAt} /> },
    { header: t('common.actions'), align: 'right', cell: (invitation) => <RevokeInvitation {...invitation} /> },
  ]
  return (
    <Paged
      query={invitations}
      empty={
        <Empty icon={Mail} title={t('people.empty.title')}>
          {t('people.empty.text')}
        </Empty>
      }
    >
      {(rows) => <Table columns={columns} rows={rows} keyOf={({ id }) => id} />}
    </Paged>
  )
}
