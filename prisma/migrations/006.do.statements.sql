-- All money that has moved, each at the moment when it did. Statements are cut from this.
-- A line is told from the others by its source, its reference and its time.
CREATE VIEW book_lines AS
SELECT organization_id, 'payment' AS kind, id AS source_id, coalesce("transaction", '') AS reference, settled_at AS at, money,
  amount_micros, 0::bigint AS out_of_policy_micros, 0::bigint AS expected_micros, method, agent_id, team_id, member_id,
  coalesce(host, pay_to, resource) AS seller, resource, network, wallet_address, pay_to, id AS payment_id, decision_id
FROM payments WHERE status = 'settled' AND method <> 'stripe.card'
UNION ALL
SELECT c.organization_id, 'capture', c.payment_id, c.stripe_id, c.captured_at, p.money,
  c.amount_micros, c.unapproved_micros, 0::bigint, p.method, p.agent_id, p.team_id, p.member_id,
  p.resource, NULL::text, NULL::text, NULL::text, p.pay_to, p.id, p.decision_id
FROM card_captures c JOIN payments p ON p.id = c.payment_id
UNION ALL
SELECT r.organization_id, 'merchant_refund', r.stripe_id, r.stripe_id, r.created_at, r.money,
  -r.amount_micros, 0::bigint, 0::bigint, 'stripe.card', r.agent_id, r.team_id, r.member_id,
  r.merchant_name, NULL::text, NULL::text, NULL::text, r.pay_to, r.payment_id, p.decision_id
FROM card_refunds r LEFT JOIN payments p ON p.id = r.payment_id
UNION ALL
SELECT organization_id, 'transfer', id, "transaction", spent_at, money,
  CASE WHEN expected_at IS NULL THEN amount_micros ELSE 0 END, CASE WHEN expected_at IS NULL THEN amount_micros ELSE 0 END,
  CASE WHEN expected_at IS NULL THEN 0 ELSE amount_micros END, 'transfer', agent_id, team_id, member_id,
  pay_to, NULL::text, network, wallet_address, pay_to, NULL::text, NULL::text
FROM transfers;

CREATE FUNCTION refuse_statement_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION 'A closed month is fixed: % is refused', TG_OP USING ERRCODE = 'restrict_violation';
END
$$;

CREATE TRIGGER statements_fixed BEFORE UPDATE OR DELETE OR TRUNCATE ON statements
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_statement_change();
CREATE TRIGGER statement_lines_fixed BEFORE UPDATE OR TRUNCATE ON statement_lines
  FOR EACH STATEMENT EXECUTE FUNCTION refuse_statement_change();
