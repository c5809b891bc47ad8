export { ConsentPage as default } from '@/ui/oauth/consent-page'
