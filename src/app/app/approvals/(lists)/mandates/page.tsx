export { MandatesTab as default } from '@/ui/mandates/mandates-tab'
