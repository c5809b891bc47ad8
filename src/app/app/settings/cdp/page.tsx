export { CdpTab as default } from '@/ui/cdp/cdp-tab'
