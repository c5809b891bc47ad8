-- What the Prisma schema cannot say.

ALTER TABLE installation ADD CONSTRAINT installation_single_row CHECK (id = 1);
ALTER TABLE counters ADD CONSTRAINT counters_not_negative CHECK (micros >= 0 AND count >= 0);
ALTER TABLE payments ADD CONSTRAINT payments_amount_positive CHECK (amount_micros > 0);
ALTER TABLE approvals ADD CONSTRAINT approvals_amount_positive CHECK (amount_micros > 0);
ALTER TABLE transfers ADD CONSTRAINT transfers_amount_positive CHECK (amount_micros > 0);

CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION 'The audit is append-only: % is refused', TG_OP USING ERRCODE = 'restrict_violation';
END
$$;

CREATE TRIGGER audit_events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();

ALTER TABLE mandates ADD CONSTRAINT mandates_not_negative CHECK (spent_micros >= 0 AND used_payments >= 0);

-- It holds all that the list of denials filters by, so that a rare value is looked for without reading the rows.
CREATE INDEX decisions_denied_idx ON decisions (organization_id, created_at, id, agent_id, money, (spend->>'method'))
  INCLUDE (reasons) WHERE outcome = 'deny';
