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

-- A notice is queued for each channel that is on, with its job, in the transaction that raises it.

CREATE FUNCTION queue_notice() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  channel channel_kind;
BEGIN
  IF is_old_news(NEW) THEN
    RETURN NULL;
  END IF;
  FOR channel IN SELECT kind FROM notification_channels WHERE organization_id = NEW.organization_id LOOP
    INSERT INTO unsent_notices (organization_id, kind, notice_id) VALUES (NEW.organization_id, channel, NEW.id);
    -- Without a key, so that a decision never waits for a row of the job queue.
    PERFORM graphile_worker.add_job('send_notices', json_build_object('organizationId', NEW.organization_id, 'kind', channel));
  END LOOP;
  RETURN NULL;
END
$$;

CREATE TRIGGER notices_queued AFTER INSERT ON notices FOR EACH ROW EXECUTE FUNCTION queue_notice();
