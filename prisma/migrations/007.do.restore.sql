-- Books that catch up after a restore find all that was spent since their backup. That is listed and audited, but
-- nobody is alarmed by it. Money that moves later than the last authorization could is news, and is sent.

CREATE FUNCTION is_old_news(notice notices) RETURNS boolean LANGUAGE sql AS $$
  SELECT EXISTS (
    SELECT FROM organizations WHERE id = notice.organization_id AND restored_at IS NOT NULL AND CASE notice.content->>'kind'
      WHEN 'budget' THEN true
      WHEN 'transfer' THEN
        (SELECT spent_at FROM transfers WHERE id = notice.content->>'transferId') <= restored_at + interval '5 minutes'
      WHEN 'unapproved_payment' THEN
        (SELECT created_at FROM payments WHERE id = notice.content->>'paymentId') <= restored_at
    END)
$$;

CREATE OR REPLACE TRIGGER notices_queued AFTER INSERT ON notices FOR EACH ROW
  WHEN (NOT is_old_news(NEW)) EXECUTE FUNCTION queue_notice();
