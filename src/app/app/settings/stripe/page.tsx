export { StripeTab as default } from '@/ui/stripe/stripe-tab'
