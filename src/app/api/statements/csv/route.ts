import { handleStatementCsv } from '@/api/statement-csv'
import { sharedServices } from '@/ledger/shared-services'

export function GET(request: Request): Promise<Response> {
  return handleStatementCsv(sharedServices(), request)
}
