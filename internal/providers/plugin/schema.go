package plugin

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
)

// A cached schema is the plugin's own text, after a line with the format's version.
const (
	cacheFormat = "corbel plugin schema "
	cacheHeader = cacheFormat + "1\n"
)

func (p *pluginPackage) Schema(ctx context.Context) (schema.Package, error) {
	p.fetching.Lock()
	defer p.fetching.Unlock()
	if described := p.described.Load(); described != nil {
		return *described, nil
	} else if p.schemaErr != nil {
		return nil, p.schemaErr
	}
	described, err := p.loadSchema(ctx)
	if err == nil {
		p.described.Store(&described)
	} else if ctx.Err() == nil {
		p.schemaErr = err
	}
	return described, err
}

func (p *pluginPackage) loadSchema(ctx context.Context) (schema.Package, error) {
	cache := p.options.SchemaCache
	stored, _ := os.ReadFile(cache)
	if text, ours := bytes.CutPrefix(stored, []byte(cacheHeader)); ours {
		if described, err := pulumischema.Parse(text); err == nil {
			return described, nil
		}
	} else if bytes.HasPrefix(stored, []byte(cacheFormat)) { // a later Corbel's
		cache = ""
	}
	text, err := p.fetchSchema(ctx)
	if err != nil {
		return nil, err
	}
	described, err := pulumischema.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the schema of the package %s: %w", p.options.Name, err)
	}
	if cache != "" && os.MkdirAll(filepath.Dir(cache), 0o700) == nil {
		_ = atomicfile.Write(cache, []byte(cacheHeader+text), 0o600) // without it the next run is only slower
	}
	return described, nil
}

func (p *pluginPackage) fetchSchema(ctx context.Context) (string, error) {
	running, err := p.launch(ctx, providers.StartOptions{Dir: p.options.Dir, Env: p.options.Env, Log: func(diag.Diagnostic) {}})
	if err != nil {
		return "", err
	}
	defer running.stop()
	reply, err := running.client.GetSchema(ctx, &pulumirpc.GetSchemaRequest{
		SubpackageName: running.subpackage.GetName(), SubpackageVersion: running.subpackage.GetVersion(),
	})
	if err != nil {
		return "", fmt.Errorf("cannot get the schema of the package %s: %w", p.options.Name, err)
	}
	return reply.GetSchema(), nil
}
