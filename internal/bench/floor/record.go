package main

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/bench/tape"
)

const socketsVariable = "PLUGIN_UNIX_SOCKET_DIR"

// record serves as the provider, and passes each call on to the real one.
func record(args []string) error {
	name := filepath.Join(os.Getenv(tape.FolderVariable), strconv.FormatInt(time.Now().UnixNano(), 10))
	delay, err := time.ParseDuration(cmp.Or(os.Getenv(tape.DelayVariable), "0"))
	if err != nil {
		return err
	}
	// The engine removes its own folder as soon as it has connected.
	sockets, err := os.MkdirTemp("", "floor-")
	if err != nil {
		return err
	}
	launch := tape.Launch{Binary: os.Getenv(tape.ProviderVariable), Args: args, Env: append(os.Environ(), socketsVariable+"="+sockets)}
	behind, err := start(launch)
	if err != nil {
		return err
	}
	defer behind.stop()
	conn, greeting, err := behind.connect()
	if err != nil {
		return err
	}
	// A plugin is killed, not asked to stop, so nothing may be left for the end to write or remove.
	removeSockets := sync.OnceFunc(func() { _ = os.RemoveAll(sockets) })
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	encoder := gob.NewEncoder(file)
	if err := encoder.Encode(launch); err != nil {
		return err
	}
	listener, err := listenLike(greeting)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	server := newServer(func(method string, request []byte) (reply []byte, err error) {
		if method == "/plugin.GRPCController/Shutdown" {
			ended <- nil
			return nil, nil
		} else if strings.HasPrefix(method, "/plugin.") {
			return nil, status.Error(codes.Unimplemented, "only the provider's own service is recorded")
		}
		due, resource := time.Now().Add(delay), tape.Marked(request)
		err = conn.Invoke(context.Background(), method, &request, &reply)
		removeSockets()
		call := tape.Call{Method: method, Request: request, Code: uint32(status.Code(err)), ReplySize: len(reply), Resource: resource}
		if err := encoder.Encode(call); err != nil {
			return nil, err
		}
		if resource >= 0 {
			time.Sleep(time.Until(due))
		}
		return reply, err
	})
	go func() { ended <- server.Serve(listener) }()
	defer removeSockets()
	return <-ended
}

// listenLike listens in the way that the real provider does, and greets the engine.
func listenLike(greeting []string) (net.Listener, error) {
	if len(greeting) == 1 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			fmt.Println(listener.Addr().(*net.TCPAddr).Port)
		}
		return listener, err
	}
	greeting[3] = filepath.Join(os.Getenv(socketsVariable), "recorder")
	listener, err := net.Listen("unix", greeting[3])
	if err == nil {
		fmt.Println(strings.Join(greeting, "|"))
	}
	return listener, err
}
