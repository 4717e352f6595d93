package shared

import (
	"context"
	"errors"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// Host is a provider that knows nothing of the stack that started it, and so can serve others.
type Host interface {
	providers.Provider
	// View is the same process, with warnings going to log and nothing remembered of other
	// views' calls. Only the Host is closed.
	View(log func(diag.Diagnostic)) providers.Provider
	// Conceal keeps what the process has printed out of errors from now on.
	Conceal()
	// Exited reports whether the process has ended.
	Exited() bool
}

// task is work that several runs wait for, so that none of them may cancel it.
type task struct {
	done chan struct{}
	err  error
}

func begin(work func() error) *task {
	t := &task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = work()
	}()
	return t
}

func (t *task) wait(ctx context.Context) error {
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// process is a Host that is started once and configured once.
type process struct {
	ctx      context.Context
	cancel   context.CancelFunc
	starting *task
	host     Host // set once starting has succeeded

	mu          sync.Mutex
	viewed      bool
	configuring *task
	config      value.Value
	remarks     []diag.Diagnostic // of configuring
}

func start(pkg providers.Package, dir string, env []string) *process {
	p := &process{}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.starting = begin(func() error {
		started, err := pkg.Start(p.ctx, providers.StartOptions{Dir: dir, Env: env, Log: func(diag.Diagnostic) {}})
		if err != nil {
			return err
		}
		host, able := started.(Host)
		if !able {
			return errors.Join(errors.New("this kind of provider cannot be shared"), started.Close())
		}
		p.host = host
		return nil
	})
	return p
}

func (p *process) broken() bool {
	select {
	case <-p.starting.done:
		return p.host == nil || p.host.Exited()
	default:
		return false
	}
}

func (p *process) view(log func(diag.Diagnostic)) providers.Provider {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.viewed {
		p.host.Conceal() // a run can mask only its own secrets
	}
	p.viewed = true
	return p.host.View(log)
}

// configure tells each run what the provider said of the configuration that they have in common.
func (p *process) configure(ctx context.Context, config value.Value, log func(diag.Diagnostic)) error {
	p.mu.Lock()
	if p.configuring == nil {
		recording := p.host.View(func(d diag.Diagnostic) { p.remarks = append(p.remarks, d) })
		p.config, p.configuring = config, begin(func() error { return recording.Configure(p.ctx, config) })
	}
	p.mu.Unlock()
	if !p.config.Equal(config) {
		return errors.New("a shared provider is already configured differently")
	}
	select {
	case <-p.configuring.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for _, remark := range p.remarks {
		log(remark)
	}
	return p.configuring.err
}

func (p *process) Close() error {
	p.cancel()
	if <-p.starting.done; p.host == nil {
		return nil
	}
	err := p.host.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.configuring != nil {
		<-p.configuring.done
	}
	return err
}
