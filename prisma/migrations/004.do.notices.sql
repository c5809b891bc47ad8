-- A notice is queued for each channel that is on, with its job, in the transaction that raises it.

CREATE FUNCTION queue_notice() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  channel channel_kind;
BEGIN
  FOR channel IN SELECT kind FROM notification_channels WHERE organization_id = NEW.organization_id LOOP
    INSERT INTO unsent_notices (organization_id, kind, notice_id) VALUES (NEW.organization_id, channel, NEW.id);
    -- Without a key, so that a decision never waits for a row of the job queue.
    PERFORM graphile_worker.add_job('send_notices', json_build_object('organizationId', NEW.organization_id, 'kind', channel));
  END LOOP;
  RETURN NULL;
END
$$;

CREATE TRIGGER notices_queued AFTER INSERT ON notices FOR EACH ROW EXECUTE FUNCTION queue_notice();
