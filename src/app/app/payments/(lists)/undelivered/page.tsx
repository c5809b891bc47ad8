export { UndeliveredList as default } from '@/ui/payments/undelivered-list'
