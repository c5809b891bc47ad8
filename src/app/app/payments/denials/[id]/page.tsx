export { DenialPage as default } from '@/ui/payments/denial-page'
