export { NewOrganizationPage as default } from '@/ui/entry/new-organization'
