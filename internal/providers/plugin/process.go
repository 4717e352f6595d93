package plugin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

const (
	// exitTimeout is how long a plugin gets to answer Cancel, or to end once its connection has.
	exitTimeout = 2 * time.Second
	// longestVariable is under what Linux allows one environment variable.
	longestVariable = 120 << 10
)

// abilities are what a plugin says that it understands.
type abilities struct {
	pulumiwire.Accepts
	preview, autonaming bool
}

// process is a running plugin and the connection to it.
type process struct {
	label  string // names the plugin in errors
	engine *monitor.Server
	child  *proc.Process
	output *output
	// ended is closed when the child has exited and all that it printed is in output.
	ended  chan struct{}
	conn   *grpc.ClientConn
	client pulumirpc.ResourceProviderClient
	// greeted is the answer to the handshake, or nil if the plugin predates that.
	greeted *abilities
	// subpackage is the answer to Parameterize, or nil.
	subpackage *pulumirpc.ParameterizeResponse
	closing    sync.Once
	// runsUsersCode says that its errors are those of scripts, whose words prove nothing.
	runsUsersCode bool
}

func (p *pluginPackage) launch(ctx context.Context, options providers.StartOptions) (*process, error) {
	running := &process{label: "the " + p.options.Name + " plugin", output: &output{log: options.Log}, ended: make(chan struct{})}
	running.runsUsersCode = slices.Contains([]string{"command", "pulumi-nodejs", "pulumi-python"}, p.options.Name)
	var err error
	if running.engine, err = monitor.ServeEngine(options.Log); err != nil {
		return nil, err
	}
	if err = running.start(ctx, p, options); err == nil {
		err = running.parameterize(ctx, p.options)
	}
	if err != nil {
		running.stop()
		return nil, err
	}
	return running, nil
}

func environment(options providers.StartOptions) []string {
	env := slices.Clone(options.Env)
	if options.Project != "" {
		env = append(env, "PULUMI_PROJECT="+options.Project, "PULUMI_NODEJS_PROJECT="+options.Project)
	}
	// Too long a variable would keep the plugin from starting. Its calls carry the config as well.
	return append(env, slices.DeleteFunc(pulumiwire.ConfigEnv(options.Config), func(variable string) bool { return len(variable) > longestVariable })...)
}

func (p *process) start(ctx context.Context, pkg *pluginPackage, options providers.StartOptions) error {
	env := environment(options)
	cmd, err := pkg.options.Command(ctx, p.engine.Address(), env)
	if err != nil {
		return err
	}
	if cmd.Dir == "" {
		cmd.Dir = options.Dir
	}
	if cmd.Env == nil {
		cmd.Env = append([]string{}, env...)
	}
	port := make(chan string, 1)
	stdout, stderr := &proc.Lines{Each: p.output.addAfterPort(port)}, &proc.Lines{Each: p.output.add}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if p.child, err = proc.Start(cmd); err != nil {
		return fmt.Errorf("cannot start %s: %w", p.label, err)
	}
	go func() {
		<-p.child.Done()
		stdout.Flush()
		stderr.Flush()
		close(p.ended)
	}()

	ctx, cancel := context.WithTimeoutCause(ctx, pkg.patience, fmt.Errorf("%s passed", pkg.patience))
	defer cancel()
	select {
	case number := <-port:
		return p.connect(ctx, net.JoinHostPort("127.0.0.1", number), cmd.Path)
	case <-p.ended:
		return fmt.Errorf("cannot start %s (%s): %s", p.label, cmd.Path, p.ending())
	case <-ctx.Done():
		return fmt.Errorf("%s (%s) did not print the port that it listens on: %w%s", p.label, cmd.Path, context.Cause(ctx), p.output.last())
	}
}

func (p *process) connect(ctx context.Context, address, binary string) (err error) {
	if p.conn, err = pulumiwire.Dial(address, grpc.WithUnaryInterceptor(p.intercept), grpc.WithDisableRetry(), grpc.WithIdleTimeout(0)); err != nil {
		return err
	}
	p.client = pulumirpc.NewResourceProviderClient(p.conn)
	request := &pulumirpc.ProviderHandshakeRequest{EngineAddress: p.engine.Address(), AcceptsByteString: true}
	if dir, file := filepath.Split(binary); strings.HasPrefix(file, "pulumi-resource-") {
		dir = filepath.Clean(dir)
		request.RootDirectory, request.ProgramDirectory = &dir, &dir
	}
	// A plugin may print its port before it listens, or end without ever doing so.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.ended:
			cancel(errors.New(p.ending()))
		case <-ctx.Done():
		}
	}()
	reply, err := p.client.Handshake(ctx, request, grpc.WaitForReady(true))
	if status.Code(err) == codes.Unimplemented {
		return nil
	} else if err != nil {
		return err
	}
	p.greeted = &abilities{preview: true, autonaming: reply.GetSupportsAutonamingConfiguration(), Accepts: pulumiwire.Accepts{
		Secrets: reply.GetAcceptSecrets(), Resources: reply.GetAcceptResources(), Outputs: reply.GetAcceptOutputs(), ByteStrings: reply.GetAcceptsByteString(),
	}}
	return nil
}

func (p *process) parameterize(ctx context.Context, options Options) (err error) {
	request := &pulumirpc.ParameterizeRequest{}
	switch asked := options.Request; {
	case asked.Plugin.Base != "":
		parameter, err := base64.StdEncoding.DecodeString(asked.Plugin.Parameter)
		if err != nil {
			return fmt.Errorf("the parameter of the package %s is not base64: %w", options.Name, err)
		}
		request.Parameters = &pulumirpc.ParameterizeRequest_Value{Value: &pulumirpc.ParameterizeRequest_ParametersValue{
			Name: options.Name, Version: strings.TrimPrefix(asked.Version, "v"), Value: parameter,
		}}
	case len(options.Parameters) > 0:
		request.Parameters = &pulumirpc.ParameterizeRequest_Args{Args: &pulumirpc.ParameterizeRequest_ParametersArgs{Args: options.Parameters}}
	default:
		return nil
	}
	if p.subpackage, err = p.client.Parameterize(ctx, request); err != nil {
		return fmt.Errorf("%s does not take its parameters: %w", p.label, err)
	}
	if made := p.subpackage.GetName(); made != options.Name {
		return fmt.Errorf("the parameters of the package %s make a package named %q: declare it under that name", options.Name, made)
	}
	return nil
}

func (p *process) exited() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// ending says how the process, which has ended, did so.
func (p *process) ending() string {
	if err := p.child.Wait(); err != nil {
		return fmt.Sprintf("it ended with %v%s", err, p.output.last())
	}
	return "it has exited" + p.output.last()
}

// stop ends the plugin, however far it has started.
func (p *process) stop() {
	p.closing.Do(func() {
		if p.conn != nil {
			ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
			defer cancel()
			defer p.conn.Close()
			_, _ = p.client.Cancel(ctx, &emptypb.Empty{}) // advisory
		}
		if p.child != nil {
			p.child.Kill()
			<-p.ended
		}
		_ = p.engine.Close() // it only passes logs on
	})
}
