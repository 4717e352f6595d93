//go:build unix

package main

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func startPostgres(t *trial) storeServer {
	server := testenv.StartPostgres(t, "fsync=on")
	return storeServer{server.Address(), func(address, name string) []string {
		return []string{"CORBEL_BACKEND_URL=" + strings.Replace(server.URL(), server.Address(), address, 1) + "&schema=" + name}
	}}
}

func startS3(t *trial) storeServer {
	server := testenv.SeaweedFS(t)
	return storeServer{strings.TrimPrefix(server.Endpoint, "http://"), func(address, name string) []string {
		return append([]string{"CORBEL_BACKEND_URL=s3://" + server.Bucket + "/" + name + "?s3ForcePathStyle=true&endpoint=http://" + address}, server.Env...)
	}}
}
