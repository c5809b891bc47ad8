export { AccountTab as default } from '@/ui/settings/account-tab'
