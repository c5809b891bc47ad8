export { PaymentPage as default } from '@/ui/payments/payment-page'
