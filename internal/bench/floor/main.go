// Floor makes provider calls with no engine. It uses nothing of Corbel's, and decodes no message.
//
//	floor replay TAPES CHAIN-LENGTH   makes the recorded calls again
//	floor toolexec LOG TOOL ARGS...   runs one of Go's tools, and notes any work that it does
//
// With tape.ProviderVariable set, it stands in for that provider and records its calls.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/corbel-iac/corbel/internal/bench/tape"
)

func main() {
	err := errors.New("usage: floor replay TAPES CHAIN-LENGTH, or floor toolexec LOG TOOL ARGS")
	switch args := os.Args[1:]; {
	case os.Getenv(tape.ProviderVariable) != "":
		err = record(args)
	case len(args) == 3 && args[0] == "replay":
		err = replay(args[1], args[2])
	case len(args) > 2 && args[0] == "toolexec":
		err = runTool(args[1], args[2], args[3:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "floor:", err)
		os.Exit(1)
	}
}

func runTool(log, tool string, args []string) error {
	if name := strings.TrimSuffix(filepath.Base(tool), ".exe"); (name == "compile" || name == "link") && !slices.Contains(args, "-V=full") {
		file, err := os.OpenFile(log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		fmt.Fprintln(file, name)
		if err := file.Close(); err != nil {
			return err
		}
	}
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// provider is a running provider of either protocol.
type provider struct {
	cmd    *exec.Cmd
	stdout *bufio.Reader
}

func start(launch tape.Launch) (*provider, error) {
	cmd := exec.Command(launch.Binary, launch.Args...)
	cmd.Env = launch.Env
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &provider{cmd, bufio.NewReader(stdout)}, cmd.Start()
}

func (p *provider) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// connect reads the provider's first line: a Pulumi plugin's port, or Terraform's handshake.
func (p *provider) connect() (conn *grpc.ClientConn, greeting []string, err error) {
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		return nil, nil, fmt.Errorf("%s did not greet: %w", p.cmd.Path, err)
	}
	go func() { _, _ = io.Copy(io.Discard, p.stdout) }()
	greeting = strings.Split(strings.TrimSpace(line), "|")
	target := "passthrough:///127.0.0.1:" + greeting[0]
	if len(greeting) > 3 && greeting[2] == "unix" {
		target = "unix://" + greeting[3]
	} else if _, err := strconv.ParseUint(greeting[0], 10, 16); err != nil {
		return nil, nil, fmt.Errorf("%s printed %q, which names neither a port nor a socket file", p.cmd.Path, line)
	}
	const window = 1 << 24
	conn, err = grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithDisableRetry(),
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(bytesCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	return conn, greeting, err
}

// newServer answers every call of one request and one reply.
func newServer(answer func(method string, request []byte) ([]byte, error)) *grpc.Server {
	return grpc.NewServer(grpc.ForceServerCodec(bytesCodec{}), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var request []byte
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		method, _ := grpc.MethodFromServerStream(stream)
		reply, err := answer(method, request)
		if err != nil {
			return err
		}
		return stream.SendMsg(&reply)
	}))
}

type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (bytesCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}
