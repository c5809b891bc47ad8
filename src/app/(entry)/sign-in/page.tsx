export { SignInPage as default } from '@/ui/entry/sign-in'
