import { Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm, FormDialog } from '../kit/dialog'
import { type Option, SelectField } from '../kit/fields'
import { useRefusal } from '../shell/viewer'

interface RosterProps {
  of: 'agents' | 'people'
  entries: { id: string; name: string; face?: ReactNode }[]
  /** Those who can be added, once they are known. */
  candidates?: Option[]
  onAdd(id: string): Promise<unknown>
  onRemove(id: string): Promise<unknown>
}

/** A team's agents or its people. */
export function Roster({ of, entries, candidates, onAdd, onRemove }: RosterProps): ReactNode {
  const t = useTranslations(`teams.${of}`)
  const all = useTranslations()
  const refusal = useRefusal('administer')
  const add = (
    <FormDialog
      trigger={
        <Button size="small" refusal={refusal ?? (candidates?.length === 0 ? t('noneLeft') : undefined)}>
          <Plus />
          {t('add')}
        </Button>
      }
      title={t('add')}
      description={t('addHelp')}
      initial={{ id: '' }}
      submitLabel={all('common.add')}
      onSubmit={({ id }) => onAdd(id)}
    >
      <SelectField
        name="id"
        label={t('one')}
        options={[{ value: '', label: all('teams.choose') }, ...(candidates ?? [])]}
        check={(id) => (id ? undefined : all('fields.required'))}
      />
    </FormDialog>
  )
  return (
    <Card flush title={t('title')} action={add}>
      {entries.length === 0 && <p className="px-4 py-3.5 text-muted sm:px-5">{t('empty')}</p>}
      <ul className="divide-y">
        {entries.map(({ id, name, face }) => (
          <li key={id} className="flex items-center justify-between gap-4 px-4 py-2 sm:px-5">
            <span className="min-w-0 wrap-anywhere">{face ?? name}</span>
            <Confirm
              danger
              trigger={
                <Button size="small" variant="ghost" refusal={refusal}>
                  {all('common.remove')}
                </Button>
              }
              title={all('teams.removeTitle', { name })}
              description={t('removeHelp')}
              label={all('common.remove')}
              onConfirm={() => onRemove(id)}
            />
          </li>
        ))}
      </ul>
    </Card>
  )
}
