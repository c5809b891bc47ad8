export { EntryFrame as default } from '@/ui/entry/frame'
