-- An OAuth grant is an agent key. This is where the application that holds it had its authorization code sent.
ALTER TABLE "agent_keys" ADD COLUMN "redirect_uri" TEXT;
