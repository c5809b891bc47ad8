import type { Spend } from '@/policy/spend'

/** The hosts and payees whose first payment would have been denied, so that the next one would be a first too. */
export class StillUnpaid {
  private readonly sellers = new Set<string>()

  /** The spend, with what would have been true of it. */
  correct(spend: Spend): Spend {
    const { money, host, payees } = spend
    const isUnpaid = (seller: string | undefined): boolean => this.sellers.has(`${money} ${seller}`)
    return {
      ...spend,
      firstPaymentToHost: isUnpaid(host) || spend.firstPaymentToHost,
      firstPaymentToPayee: payees.some(isUnpaid) || spend.firstPaymentToPayee,
    }
  }

  note({ money, host, payees, firstPaymentToHost, firstPaymentToPayee }: Spend, isDenied: boolean): void {
    for (const seller of [...(firstPaymentToHost ? [host] : []), ...(firstPaymentToPayee ? payees : [])])
      this.sellers[isDenied ? 'add' : 'delete'](`${money} ${seller}`)
  }
}
