export { DenialList as default } from '@/ui/payments/denial-list'
