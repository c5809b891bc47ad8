export { PayeesTab as default } from '@/ui/settings/payees-tab'
