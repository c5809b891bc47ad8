import { useMutation } from '@tanstack/react-query'
import { Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { FormDialog } from '../kit/dialog'
import { SelectField } from '../kit/fields'
import { UrlField } from '../kit/typed-fields'
import { AdminButton } from '../shell/permitted'

const METHODS = ['GET', 'POST'].map((value) => ({ value, label: value }))

/** Adds a seller, or with `origin` one more endpoint. Either way it ends on the page of the URL's host. */
export function AddUrl({ origin }: { origin?: string }): ReactNode {
  const t = useTranslations('catalog.add')
  const router = useRouter()
  const add = useMutation(useTRPC().catalog.add.mutationOptions())
  const label = t(origin ? 'endpoint' : 'seller')
  return (
    <FormDialog
      trigger={
        <AdminButton variant={origin ? 'secondary' : 'primary'}>
          <Plus />
          {label}
        </AdminButton>
      }
      title={label}
      description={t(origin ? 'endpointText' : 'sellerText')}
      initial={{ url: '', method: 'GET' }}
      submitLabel={label}
      onSubmit={async (values) => router.push(`/app/catalog/${(await add.mutateAsync(values)).id}`)}
    >
      <UrlField name="url" label={t('url')} placeholder={`${origin ?? 'https://api.example.com'}/v1/search`} />
      <SelectField name="method" label={t('method')} help={t('methodHelp')} options={METHODS} />
    </FormDialog>
  )
}
