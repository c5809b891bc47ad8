import { handleApp } from '@/api/app-handler'
import { sharedServices } from '@/ledger/services'

const handle = (request: Request): Promise<Response> => handleApp(sharedServices(), request)

export { handle as GET, handle as POST }
