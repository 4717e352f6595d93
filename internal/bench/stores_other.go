//go:build !unix

package main

func startPostgres(t *trial) storeServer {
	t.Skipf("its servers are started only on Unix.")
	return storeServer{}
}

func startS3(t *trial) storeServer { return startPostgres(t) }

func serviceCase(t *trial) { startPostgres(t) }
func crowdCase(t *trial)   { startPostgres(t) }
func workersCase(t *trial) { startPostgres(t) }
