export { PaymentsLayout as default } from '@/ui/payments/payments-layout'
