import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { DecisionView } from '@/features/payments/decision-view'
import type { Method } from '@/policy/policy'
import { Address, NetworkName } from '../format/chain'
import { Fact } from '../kit/facts'
import { TeamLink } from '../teams/team-link'

interface Terms {
  method: Method
  host: string | null
  payTo: string | null
  network: string | null
}

/** Who is paid, and how. The address is whole, since a look-alike differs only in its middle. */
export function TermFacts({ terms: { method, host, payTo, network } }: { terms: Terms }): ReactNode {
  const t = useTranslations()
  return (
    <>
      <Fact label={t('facts.host')}>{host}</Fact>
      <Fact label={t('facts.payee')}>{payTo && <Address whole value={payTo} network={network} />}</Fact>
      <Fact label={t('facts.network')}>{network && <NetworkName network={network} />}</Fact>
      <Fact label={t('facts.method')}>{t(`methods.${method}`)}</Fact>
    </>
  )
}

/** The subteam and the person that its agent had at the time. */
export function SpenderFacts({ team, member }: Pick<DecisionView, 'team' | 'member'>): ReactNode {
  const t = useTranslations()
  return (
    <>
      <Fact label={t('teams.one')}>{team && <TeamLink {...team} />}</Fact>
      <Fact label={t('people.person')}>{member?.name}</Fact>
    </>
  )
}

/** Never a link: the agent chose it. */
export function Resource({ resource, httpMethod }: { resource: string; httpMethod: string | null }): ReactNode {
  return (
    <span className="block font-mono text-[13px] leading-5 break-all">
      {httpMethod} {resource}
    </span>
  )
}

export function pathOfResource(resource: string): string {
  return URL.parse(resource)?.pathname ?? resource
}
