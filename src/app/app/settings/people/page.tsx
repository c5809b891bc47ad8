export { PeopleTab as default } from '@/ui/settings/people-tab'
