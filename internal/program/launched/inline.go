package launched

import (
	"context"
	"errors"
	"fmt"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
)

type inline struct{ address, dir string }

// Inline returns the program that the language runtime at an address holds. It runs in dir.
func Inline(address, dir string) program.Program { return inline{address, dir} }

func (i inline) Run(ctx context.Context, m program.Monitor) error {
	connection, err := pulumiwire.Dial(i.address)
	if err != nil {
		return err
	}
	defer connection.Close()
	server, err := monitor.ServeProgram(m, i.dir)
	if err != nil {
		return err
	}
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = i.run(running, pulumirpc.NewLanguageRuntimeClient(connection), m.Info(), server)
	}()
	if mustStop(ctx, m, server, done) {
		abandon()
		<-done
	}
	return conclude(m, server, err)
}

func (i inline) run(ctx context.Context, client pulumirpc.LanguageRuntimeClient, info program.Info, server *monitor.Server) error {
	request := &pulumirpc.RunRequest{
		Organization: info.Organization, Project: info.Project, Stack: info.Stack, DryRun: info.Preview, Parallel: monitor.Parallel(info),
		MonitorAddress: server.Address(), Args: []string{server.Address()}, Pwd: i.dir,
		Info: &pulumirpc.ProgramInfo{RootDirectory: i.dir, ProgramDirectory: i.dir, EntryPoint: "."},
	}
	request.Config, request.ConfigSecretKeys = pulumiwire.Config(info.Config)
	response, err := client.Run(ctx, request)
	switch {
	case err != nil:
		return fmt.Errorf("the inline program at %s failed: %s", i.address, status.Convert(err).Message())
	case response.Error != "":
		return errors.New("the program failed: " + response.Error)
	case response.Bail:
		return errLogged
	}
	return server.Unfinished()
}
