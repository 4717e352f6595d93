package database

import (
	"context"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Alone is Tx, while no other process is in Alone.
func (db *DB) Alone(ctx context.Context, work func(tx Querier) error) error {
	return db.Tx(ctx, func(tx Querier) error {
		if db.Pool != nil {
			if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", db.Schema); err != nil {
				return err
			}
		}
		return work(tx)
	})
}

func (db *DB) createFormats(ctx context.Context) error {
	if db.Ping(ctx) == nil {
		return nil
	}
	err := db.Alone(ctx, func(tx Querier) error {
		if db.Pool != nil { // an administrator may have made the schema, for a role that cannot
			_, exists, err := One(ctx, tx, Column[int], "SELECT 1 FROM pg_namespace WHERE nspname = $1", db.Schema)
			if err == nil && !exists {
				_, err = tx.Exec(ctx, `CREATE SCHEMA "`+db.Schema+`"`)
			}
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, "CREATE TABLE IF NOT EXISTS service.formats (part TEXT PRIMARY KEY, version BIGINT NOT NULL)")
		return err
	})
	if err != nil {
		return fmt.Errorf("creating the service's tables: %w", err)
	}
	return nil
}

// Prepare brings one part's tables up to date. Its format's version is the number of steps, each
// a script that leads from the version before. A released step never changes.
func (db *DB) Prepare(ctx context.Context, part string, steps ...string) error {
	err := db.Alone(ctx, func(tx Querier) error {
		version, _, err := One(ctx, tx, Column[int], "SELECT version FROM service.formats WHERE part = $1", part)
		if version > len(steps) {
			return diag.NewerFormat{Found: version, Known: len(steps)}
		} else if err != nil || version == len(steps) {
			return err
		}
		for _, step := range steps[version:] {
			if _, err := tx.Exec(ctx, step); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, "INSERT INTO service.formats VALUES ($1, $2) ON CONFLICT (part) DO UPDATE SET version = excluded.version", part, len(steps))
		return err
	})
	if err != nil {
		return fmt.Errorf("preparing the service's tables for %s: %w", part, err)
	}
	return nil
}
