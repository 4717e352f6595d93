//go:build unix

package testenv

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/awsapi"
)

// S3Server is an S3 server that checks signatures, and has one bucket.
type S3Server struct {
	// Endpoint is http://127.0.0.1:PORT.
	Endpoint, Bucket string
	// Env leads AWS clients to the server with every right, and ReadOnlyEnv with those to read and list.
	Env, ReadOnlyEnv []string
}

// SeaweedFS starts SeaweedFS on free loopback ports, without its telemetry, until the test ends.
func SeaweedFS(t T) S3Server {
	t.Helper()
	weed := Tool(t, "weed")
	var err error
	// The server cannot pick ports itself, and another test may take one that was picked for it.
	for range 3 {
		var server S3Server
		if server, err = startSeaweedFS(t, weed); err == nil {
			return server
		}
	}
	t.Fatalf("starting SeaweedFS: %v", err)
	return S3Server{}
}

func startSeaweedFS(t T, weed string) (S3Server, error) {
	const identities = `{"identities": [
		{"name": "writer", "credentials": [{"accessKey": "writer", "secretKey": "test"}], "actions": ["Admin", "Read", "List", "Write"]},
		{"name": "reader", "credentials": [{"accessKey": "reader", "secretKey": "test"}], "actions": ["Read", "List"]}]}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return S3Server{}, err
	}
	port := freePort(t)
	cmd := exec.Command(weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.port="+port)
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		grpc := freePort(t)
		if cmd.Args = append(cmd.Args, "-"+part+".port.grpc="+grpc); part != "s3" {
			cmd.Args = append(cmd.Args, "-"+part+".port="+freePort(t))
		}
		// No option moves this socket, and the server leaves it behind.
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + grpc + ".sock") })
	}
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	server := S3Server{Endpoint: "http://127.0.0.1:" + port, Bucket: "state"}
	env := []string{"AWS_ENDPOINT_URL_S3=" + server.Endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true", "AWS_SECRET_ACCESS_KEY=test"}
	server.Env, server.ReadOnlyEnv = append(slices.Clip(env), "AWS_ACCESS_KEY_ID=writer"), append(slices.Clip(env), "AWS_ACCESS_KEY_ID=reader")
	client, err := awsapi.New(t.Context(), awsapi.Options{Env: server.Env})
	if err != nil {
		return server, err
	}
	defer client.Close()
	put := func(path string) bool {
		address, _, _ := client.Endpoint("s3")
		address.Path = path
		response, err := client.Do(t.Context(), awsapi.Request{Service: "s3", Method: http.MethodPut, URL: address, Body: []byte(strings.TrimPrefix(path, "/"+server.Bucket)), Patience: 1})
		return err == nil && (response.Status == http.StatusOK || response.Status == http.StatusConflict)
	}
	// A new server takes one object at once, and holds back the next until it is 15 seconds old.
	return server, serve(t, cmd, func() bool {
		return put("/"+server.Bucket) && put("/"+server.Bucket+"/first") && put("/"+server.Bucket+"/next")
	})
}
