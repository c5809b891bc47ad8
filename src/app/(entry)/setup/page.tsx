export { SetUpPage as default } from '@/ui/entry/register'
