export { BlocksPage as default } from '@/ui/savings/blocks-page'
