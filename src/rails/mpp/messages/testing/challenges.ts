import { Challenge } from 'mppx'

export const NOW = new Date('2027-01-01T00:00:00Z')
export const RECIPIENT = `0x${'a1'.repeat(20)}`
export const PARTNER = `0x${'b2'.repeat(20)}`
export const PATH_USD = '0x20c0000000000000000000000000000000000000'
export const OUSD = '0x20c0000000000000000000006a37da5c996874be'
export const USDC_E = '0x20c000000000000000000000b9537d11c60e8b50'

export const charge = (changes = {}, details = {}) => ({
  amount: '20000',
  currency: PATH_USD,
  recipient: RECIPIENT,
  methodDetails: { chainId: 42431, ...details },
  ...changes,
})

/** A `Payment` challenge as mppx writes it. */
export const header = (request: object = charge(), fields = {}) =>
  Challenge.serialize({
    ...{ id: 'id-1', realm: 'api.example.com', method: 'tempo', intent: 'charge' },
    request: JSON.parse(JSON.stringify(request)),
    ...fields,
  })
