export { PaymentList as default } from '@/ui/payments/payment-list'
