export { SignUpPage as default } from '@/ui/entry/register'
