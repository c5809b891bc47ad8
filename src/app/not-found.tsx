export { NotFoundPage as default } from '@/ui/entry/dead-ends'
