export { OrganizationTab as default } from '@/ui/settings/organization-tab'
