export { MandatePage as default } from '@/ui/mandates/mandate-page'
