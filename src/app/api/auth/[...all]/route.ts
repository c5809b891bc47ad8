import { sharedServices } from '@/ledger/services'
import { handleAuth } from '@/platform/auth/handle-auth'

const handle = (request: Request): Promise<Response> => handleAuth(sharedServices(), request)

export { handle as GET, handle as POST }
