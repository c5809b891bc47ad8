/** What the restricted key needs, by Stripe's names. */
export const PERMISSIONS = [
  'charge_write',
  'payment_intent_read',
  'issuing_authorization_read',
  'issuing_card_read',
  'issuing_transaction_read',
] as const
export type StripePermission = (typeof PERMISSIONS)[number]
