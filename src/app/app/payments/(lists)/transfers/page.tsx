export { TransferList as default } from '@/ui/payments/transfer-list'
