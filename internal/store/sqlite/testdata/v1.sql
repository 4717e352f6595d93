-- A store of format 1. Later releases must read it: never edit this file.
CREATE TABLE stacks (
	id TEXT PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, description TEXT NOT NULL,
	head INTEGER NOT NULL DEFAULT 0,
	fence INTEGER NOT NULL DEFAULT 0, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, stop INTEGER NOT NULL DEFAULT 0,
	UNIQUE (project, name));
CREATE TABLE journal (
	stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL,
	PRIMARY KEY (stack, seq));
CREATE TABLE checkpoints (
	stack TEXT PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL);
CREATE TABLE bases (
	stack TEXT PRIMARY KEY REFERENCES stacks ON DELETE CASCADE, seq INTEGER NOT NULL, entry BLOB NOT NULL);
CREATE TABLE updates (
	stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, number INTEGER NOT NULL, description BLOB NOT NULL,
	PRIMARY KEY (stack, number));
CREATE TABLE inbox (
	id INTEGER PRIMARY KEY AUTOINCREMENT, stack TEXT NOT NULL REFERENCES stacks ON DELETE CASCADE, letter BLOB NOT NULL);
INSERT INTO stacks VALUES ('id', 'shop', 'dev',
	'{"id":"id","project":"shop","name":"dev","secrets":{"type":"keyfile","state":"01"},"dataKey":"wrapped","tags":{"a":"b"},"created":"2026-01-02T03:04:05Z"}',
	2, 9, NULL, 0, 0);
INSERT INTO journal VALUES ('id', 2, CAST('b' AS BLOB));
INSERT INTO checkpoints VALUES ('id', 1, CAST('A' AS BLOB));
INSERT INTO bases VALUES ('id', 1, CAST('base' AS BLOB));
INSERT INTO updates VALUES ('id', 1, CAST('update' AS BLOB));
INSERT INTO inbox VALUES (1, 'id', CAST('letter' AS BLOB));
PRAGMA user_version = 1;
