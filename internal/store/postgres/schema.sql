CREATE TABLE corbel.format (version integer NOT NULL);
INSERT INTO corbel.format VALUES (1);

CREATE TABLE corbel.stacks (
	id text PRIMARY KEY, project text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL, description text NOT NULL,
	head bigint NOT NULL DEFAULT 0,
	fence bigint, holder text, expires timestamptz, stop boolean NOT NULL DEFAULT false, commits bigint NOT NULL DEFAULT 0,
	CONSTRAINT stack_names UNIQUE (project, name)) WITH (fillfactor = 50);
-- Compressing each entry would cost a commit more than the rest of its work.
CREATE TABLE corbel.journal (
	stack text NOT NULL REFERENCES corbel.stacks ON DELETE CASCADE, seq bigint NOT NULL, entry bytea NOT NULL,
	PRIMARY KEY (stack, seq)) WITH (toast_tuple_target = 8160);
CREATE TABLE corbel.checkpoints (
	stack text PRIMARY KEY REFERENCES corbel.stacks ON DELETE CASCADE, seq bigint NOT NULL, entry bytea NOT NULL);
CREATE TABLE corbel.bases (
	stack text PRIMARY KEY REFERENCES corbel.stacks ON DELETE CASCADE, seq bigint NOT NULL, entry bytea NOT NULL);
CREATE TABLE corbel.updates (
	stack text NOT NULL REFERENCES corbel.stacks ON DELETE CASCADE, number bigint NOT NULL, description bytea NOT NULL,
	PRIMARY KEY (stack, number));
CREATE TABLE corbel.inbox (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, stack text NOT NULL REFERENCES corbel.stacks ON DELETE CASCADE,
	letter bytea NOT NULL, stamp bigint NOT NULL, UNIQUE (stack, stamp));

-- Every change writes to one of these two tables, so each waits for the disk whatever the server's default.
CREATE FUNCTION corbel.wait_for_disk() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('synchronous_commit') = 'off' THEN
		PERFORM set_config('synchronous_commit', 'on', true);
	END IF;
	RETURN NULL;
END $$;
CREATE TRIGGER wait_for_disk BEFORE INSERT OR UPDATE OR DELETE ON corbel.stacks EXECUTE FUNCTION corbel.wait_for_disk();
CREATE TRIGGER wait_for_disk BEFORE INSERT OR UPDATE OR DELETE ON corbel.inbox EXECUTE FUNCTION corbel.wait_for_disk();

-- commit_batch returns false if the lease has ended. A lease numbers its batches, and one that
-- comes again, because its answer was lost, is not applied twice.
CREATE FUNCTION corbel.commit_batch(
	stack_id text, lease bigint, batch bigint, after_seq bigint, entries bytea[], new_checkpoint bytea,
	update_number bigint, new_update bytea, handled bigint[], prune_through bigint, new_base bytea, first_update bigint,
	new_project text, new_name text, new_description text
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	last_seq bigint;
	last_batch bigint;
	base_seq bigint;
BEGIN
	SELECT head, commits INTO last_seq, last_batch FROM corbel.stacks WHERE id = stack_id AND fence = lease FOR NO KEY UPDATE;
	IF NOT FOUND THEN
		RETURN false;
	ELSIF batch <= last_batch THEN
		-- A try that was cut off may not have reached a standby yet. Writing makes this answer wait for that.
		UPDATE corbel.stacks SET commits = last_batch WHERE id = stack_id;
		RETURN true;
	ELSIF last_seq <> after_seq AND (cardinality(entries) > 0 OR new_checkpoint IS NOT NULL) THEN
		RAISE 'the journal ends at entry %, not %', last_seq, after_seq;
	END IF;

	INSERT INTO corbel.journal SELECT stack_id, last_seq + place, entry FROM unnest(entries) WITH ORDINALITY AS given (entry, place);
	last_seq := last_seq + coalesce(cardinality(entries), 0);
	UPDATE corbel.stacks SET head = last_seq, commits = batch WHERE id = stack_id;
	IF new_checkpoint IS NOT NULL THEN
		INSERT INTO corbel.checkpoints VALUES (stack_id, last_seq, new_checkpoint)
			ON CONFLICT (stack) DO UPDATE SET seq = excluded.seq, entry = excluded.entry;
	END IF;
	IF new_update IS NOT NULL THEN
		INSERT INTO corbel.updates VALUES (stack_id, update_number, new_update)
			ON CONFLICT (stack, number) DO UPDATE SET description = excluded.description;
	END IF;
	IF handled IS NOT NULL THEN
		DELETE FROM corbel.inbox WHERE stack = stack_id AND id = ANY (handled);
	END IF;
	IF prune_through IS NOT NULL THEN
		SELECT coalesce(max(seq), 0) INTO base_seq FROM corbel.bases WHERE stack = stack_id;
		IF prune_through NOT BETWEEN base_seq AND last_seq THEN
			RAISE 'the history goes from entry % to %, so it cannot be pruned up to %', base_seq, last_seq, prune_through;
		END IF;
		DELETE FROM corbel.updates WHERE stack = stack_id AND number < first_update;
		DELETE FROM corbel.journal WHERE stack = stack_id AND seq <= prune_through;
		INSERT INTO corbel.bases VALUES (stack_id, prune_through, new_base)
			ON CONFLICT (stack) DO UPDATE SET seq = excluded.seq, entry = excluded.entry;
		INSERT INTO corbel.checkpoints AS present VALUES (stack_id, prune_through, new_base)
			ON CONFLICT (stack) DO UPDATE SET seq = excluded.seq, entry = excluded.entry WHERE present.seq < excluded.seq;
	END IF;
	IF new_description IS NOT NULL THEN
		UPDATE corbel.stacks SET project = new_project, name = new_name, description = new_description WHERE id = stack_id;
	END IF;
	RETURN true;
END $$;
