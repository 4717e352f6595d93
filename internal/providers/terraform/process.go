package terraform

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
)

const (
	// handshakeTimeout allows for a cold start of a binary of over a gigabyte.
	handshakeTimeout = time.Minute
	// exitTimeout is how long a provider gets to end by itself.
	exitTimeout = 2 * time.Second
)

// methods5 has the methods that protocol 5 names differently.
var methods5 = map[string]string{
	"GetProviderSchema":          "GetSchema",
	"ValidateProviderConfig":     "PrepareProviderConfig",
	"ValidateResourceConfig":     "ValidateResourceTypeConfig",
	"ValidateDataResourceConfig": "ValidateDataSourceConfig",
	"ConfigureProvider":          "Configure",
}

// process is a running provider binary and the connection to it.
type process struct {
	label    string // names the provider in errors
	protocol string
	child    *proc.Process
	output   *output
	conn     *grpc.ClientConn
	closing  sync.Once
}

// launch says how to start a provider.
type launch struct {
	label, binary string
	providers.StartOptions
	patience time.Duration
}

var errNeedsTLS = errors.New("it listens on TCP without TLS, where any local user could reach it")

func (l launch) start(ctx context.Context) (*process, error) {
	// A certificate costs a provider more than the rest of its start, and a private socket needs none.
	p, err := l.attempt(ctx, runtime.GOOS == "windows")
	if errors.Is(err, errNeedsTLS) && runtime.GOOS != "windows" {
		p, err = l.attempt(ctx, true)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start %s (%s): %w", l.label, l.binary, err)
	}
	return p, nil
}

func (l launch) attempt(ctx context.Context, secure bool) (_ *process, err error) {
	// The folder is needed only until the connection stands, so a killed Corbel leaves none.
	sockets, err := socketFolder(l.Env)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(sockets)

	p := &process{label: l.label, output: &output{}}
	if l.Verbose {
		p.output.log = l.Log
	}
	cmd := exec.Command(l.binary)
	cmd.Dir, cmd.Env = l.Dir, l.environment(sockets)
	var identity *tls.Certificate
	certificate := ""
	if secure {
		if identity, certificate, err = newCertificate(); err != nil {
			return nil, err
		}
	}
	cmd.Env = append(cmd.Env, "PLUGIN_CLIENT_CERT="+certificate)
	greeting := make(chan string, 1)
	greeted := false
	cmd.Stderr = &proc.Lines{Each: p.output.add}
	cmd.Stdout = &proc.Lines{Each: func(line string) {
		if greeted {
			p.output.add(line)
			return
		}
		greeted = true
		greeting <- line
	}}
	if p.child, err = proc.Start(cmd); err != nil {
		return nil, err
	}

	timeout := time.NewTimer(l.patience)
	defer timeout.Stop()
	select {
	case line := <-greeting:
		err = p.connect(ctx, line, identity)
	case <-p.child.Done():
		select {
		case line := <-greeting:
			p.output.add(line)
		default:
		}
		err = errors.New(p.ending())
	case <-timeout.C:
		err = fmt.Errorf("it did not answer within %s; is it a Terraform provider?%s", l.patience, p.output.last())
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		p.child.Kill()
		<-p.child.Done()
		return nil, err
	}
	return p, nil
}

func (l launch) environment(sockets string) []string {
	env := slices.Clone(l.Env)
	defaults := []string{"GOGC=400"}
	if !l.Verbose {
		// Formatting log lines that nobody reads can take most of a provider's time.
		for _, logger := range []string{"SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "PROVIDER_" + loggerName(l.binary)} {
			defaults = append(defaults, "TF_LOG_"+logger+"=off")
		}
	}
	for _, setting := range defaults {
		key, _, _ := strings.Cut(setting, "=")
		if _, set := proc.Getenv(l.Env, key); !set {
			env = append(env, setting)
		}
	}
	return append(env,
		"TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		"PLUGIN_PROTOCOL_VERSIONS=5,6", "PLUGIN_MIN_PORT=10000", "PLUGIN_MAX_PORT=25000",
		"PLUGIN_UNIX_SOCKET_DIR="+sockets, "PLUGIN_UNIX_SOCKET_GROUP=", "PLUGIN_MULTIPLEX_GRPC=")
}

// loggerName is TYPE, in capitals, of a path that ends in terraform-provider-TYPE_vVERSION.
func loggerName(binary string) string {
	const prefix = "terraform-provider-"
	name := ""
	if at := strings.LastIndex(binary, prefix); at >= 0 {
		name, _, _ = strings.Cut(strings.TrimSuffix(binary[at+len(prefix):], ".exe"), "_")
	}
	return strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (p *process) connect(ctx context.Context, greeting string, identity *tls.Certificate) error {
	at, err := parseHandshake(greeting)
	if err != nil {
		return err
	}
	p.protocol = at.protocol
	security := insecure.NewCredentials()
	if identity != nil && at.certificate != nil {
		security = credentials.NewTLS(mutualTLS(identity, at.certificate))
	} else if at.network == "tcp" {
		return errNeedsTLS
	}
	socket, err := new(net.Dialer).DialContext(ctx, at.network, at.address)
	if err != nil {
		return err
	}
	if at.network == "unix" {
		// An older provider ignores the private folder. With no name, its socket is as private.
		if info, err := os.Lstat(at.address); err == nil && info.Mode().Type() == os.ModeSocket {
			_ = os.Remove(at.address)
		}
	}
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	const window = 1 << 24 // a fixed window spares the pings that would size it
	p.conn, err = grpc.NewClient("passthrough:///localhost",
		grpc.WithTransportCredentials(security), grpc.WithIdleTimeout(0), grpc.WithDisableRetry(), grpc.WithNoProxy(),
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(bytesCodec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if socket, first := <-unused; first {
				return socket, nil
			}
			return nil, errors.New("the connection is closed")
		}))
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	go p.drainStdio()
	return nil
}

// drainStdio reads what the provider prints once it serves. Unread, that would block it.
func (p *process) drainStdio() {
	stream, err := p.send(context.Background(), "/plugin.GRPCStdio/StreamStdio", true, nil)
	printed := &proc.Lines{Each: p.output.add}
	for err == nil {
		var message []byte
		err = stream.RecvMsg(&message)
		for len(message) > 0 {
			number, wireType, length := protowire.ConsumeField(message)
			if length < 0 {
				break
			}
			if wireType == protowire.BytesType { // the data; the other field names the channel
				data, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
				_, _ = printed.Write(data)
			}
			message = message[length:]
		}
	}
}

// send begins a call. If it fails, nothing has reached the provider.
func (p *process) send(ctx context.Context, method string, streams bool, request []byte) (grpc.ClientStream, error) {
	stream, err := p.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: streams}, method)
	if err == nil {
		_ = stream.SendMsg(&request) // RecvMsg reports the cause of any failure
	}
	return stream, err
}

// callError is a call that got no reply.
type callError struct {
	text  string
	cause error
	sent  bool
}

func (e *callError) Error() string { return e.text }
func (e *callError) Unwrap() error { return e.cause }

// exchange makes one call, named as in protocol 6. Its error wraps a *callError.
func (p *process) exchange(ctx context.Context, method string, request []byte) ([]byte, error) {
	if old, renamed := methods5[method]; renamed && p.protocol == "5" {
		method = old
	}
	if p.exited() || ctx.Err() != nil {
		return nil, p.failure(ctx, method, nil, false)
	}
	stream, err := p.send(ctx, "/tfplugin"+p.protocol+".Provider/"+method, false, request)
	if err != nil {
		return nil, p.failure(ctx, method, err, false)
	}
	var reply []byte
	if err := stream.RecvMsg(&reply); err != nil {
		return nil, p.failure(ctx, method, err, true)
	}
	return reply, nil
}

func (p *process) failure(ctx context.Context, method string, err error, sent bool) error {
	if deadline, set := ctx.Deadline(); set && !time.Now().Before(deadline) {
		<-ctx.Done() // the provider's copy of the deadline can fire first
	}
	if cause := context.Cause(ctx); cause != nil {
		return &callError{fmt.Sprintf("%s did not finish %s: %v", p.label, method, cause), cause, sent}
	}
	if code := status.Code(err); err == nil || code == codes.Unavailable || code == codes.Canceled {
		select {
		case <-p.child.Done():
			return &callError{fmt.Sprintf("%s did not finish %s: %s", p.label, method, p.ending()), err, sent}
		case <-time.After(exitTimeout):
		}
	}
	return flaky.ClassifyCode(&callError{fmt.Sprintf("%s failed in %s: %s", p.label, method, status.Convert(err).Message()), err, sent}, status.Convert(err))
}

func (p *process) exited() bool {
	select {
	case <-p.child.Done():
		return true
	default:
		return false
	}
}

// ending says how the process, which is done, ended.
func (p *process) ending() string {
	if err := p.child.Wait(); err != nil {
		return fmt.Sprintf("it ended with %v%s", err, p.output.last())
	}
	return "it has exited" + p.output.last()
}

func (p *process) call(ctx context.Context, method string, request, reply proto.Message) error {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return &callError{fmt.Sprintf("cannot call %s of %s: %v", method, p.label, err), err, false}
	}
	if encoded, err = p.exchange(ctx, method, encoded); err != nil {
		return err
	}
	if err := proto.Unmarshal(encoded, reply); err != nil {
		return &callError{fmt.Sprintf("%s gave an unreadable reply to %s: %v", p.label, method, err), err, true}
	}
	return nil
}

// close lets the provider clean up after itself, and ends it if it does not.
func (p *process) close() {
	p.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
		defer cancel()
		stream, err := p.send(ctx, "/plugin.GRPCController/Shutdown", false, nil)
		if err == nil && status.Code(stream.RecvMsg(new([]byte))) != codes.Unimplemented {
			select {
			case <-p.child.Done():
			case <-ctx.Done():
			}
		}
		p.child.Kill()
		<-p.child.Done()
		_ = p.conn.Close()
	})
}

// bytesCodec leaves encoding to the caller, so that a reply need not be decoded at all.
type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (bytesCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}
