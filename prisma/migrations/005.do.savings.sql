-- One number for an agent and whom it pays. Two pairs that share one can only lower the savings.
CREATE FUNCTION pair_key(agent_id text, counterparty text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN hashtextextended(counterparty, hashtextextended(agent_id, 0));

-- The savings report asks this, for each block, whether the payment was made later after all.
CREATE INDEX payments_made_idx ON payments (pair_key(agent_id, coalesce(charge, host, pay_to, resource)), money, created_at)
  WHERE status IN ('pending_settlement', 'settled') OR (status = 'authorized' AND method = 'stripe.card');
