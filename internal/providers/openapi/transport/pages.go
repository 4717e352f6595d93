package transport

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	mostPages   = 10_000
	largestList = 256 << 20
)

// listing is the progress through a list's pages.
type listing struct {
	*api.Paging
	first *url.URL
	items []value.Value
	size  int
	seen  map[[sha256.Size]byte]bool
	// page and offset are those of the first page.
	page, offset int
	// linked says that the server has named a next page, and so will until the last.
	linked bool
}

// Pages makes a GET for each page, and gives the items of all as one list.
func (c *Client) Pages(ctx context.Context, request Request, paging *api.Paging) (value.Value, error) {
	ask, err := c.prepare(request)
	if err != nil {
		return value.Null(), err
	}
	l, visited := newListing(request.Operation, paging, ask.url), map[string]bool{}
	for pages := 1; pages <= mostPages && l.size <= largestList; pages++ {
		visited[ask.url.String()] = true
		response, err := c.send(ctx, ask)
		if pages > 1 && !l.linked && isGone(err) { // some servers say so of the page after the last
			return value.List(l.items...), nil
		} else if err != nil {
			return value.Null(), err
		}
		news, err := l.add(response.Body)
		if err != nil {
			return value.Null(), fmt.Errorf("%s: %w", c.describe(ask.method, ask.url), err)
		}
		next, err := c.nextPage(l, response, pages)
		if err != nil {
			return value.Null(), fmt.Errorf("%s: finding the next page: %w", c.describe(ask.method, ask.url), err)
		}
		// A cursor may stay the same while its pages differ.
		if next == nil || (!news && (!l.linked || visited[next.String()])) {
			return value.List(l.items...), nil
		}
		if !c.isHome(next) && c.isHome(ask.url) {
			c.logf(diag.Warning, "%s goes on at %s, which gets no credentials, and so may leave items out", c.describe(ask.method, ask.url), next.Host)
			ask.header = nil
		}
		ask.url = next
	}
	return value.Null(), fmt.Errorf("%s: the list has over %d pages or %d MiB: narrow it down", c.describe(ask.method, l.first), mostPages, largestList>>20)
}

func newListing(operation *api.Operation, paging *api.Paging, first *url.URL) *listing {
	l := &listing{Paging: paging, first: first, seen: map[[sha256.Size]byte]bool{}, page: 1}
	if paging == nil {
		l.Paging = &api.Paging{}
	}
	if page, err := strconv.Atoi(first.Query().Get(l.PageParam)); err == nil {
		l.page = page
	} else if param := operation.Param(l.PageParam); param != nil && param.Shape != nil && param.Shape.Default.Text() == "0" {
		l.page = 0
	}
	l.offset, _ = strconv.Atoi(first.Query().Get(l.OffsetParam)) // none is 0
	return l
}

// add takes in a page, unless all of its items are known.
func (l *listing) add(page value.Value) (news bool, err error) {
	list, _ := page.At(value.KeyPath(l.Items...))
	if (list.Kind() != value.KindList && !list.IsNull()) || (len(l.Items) > 0 && page.Kind() != value.KindMap && !page.IsNull()) {
		return false, fmt.Errorf("the answer has no list where the specification has one%s", strings.Join(append([]string{""}, l.Items...), ": "))
	}
	for _, item := range list.Items() {
		text := item.String()
		digest := sha256.Sum256([]byte(text))
		news = news || !l.seen[digest]
		l.seen[digest], l.size = true, l.size+len(text)
	}
	if news {
		l.items = append(l.items, list.Items()...)
	}
	return news, nil
}

// nextPage is nil after the last of the pages so far.
func (c *Client) nextPage(l *listing, response *Response, pages int) (*url.URL, error) {
	textAt := func(path []string) string {
		found, _ := response.Body.At(value.KeyPath(path...))
		if len(path) == 0 || found.Kind() == value.KindBool {
			return ""
		}
		return found.Text()
	}
	var counted *url.URL
	switch token := textAt(l.NextToken); {
	case token != "" && l.TokenParam != "":
		counted, l.linked = withQuery(l.first, l.TokenParam, token), true
	case l.PageParam != "":
		counted = withQuery(l.first, l.PageParam, strconv.Itoa(l.page+pages))
	case l.OffsetParam != "":
		counted = withQuery(l.first, l.OffsetParam, strconv.Itoa(l.offset+len(l.items)))
	}
	link := textAt(l.NextLink)
	if link == "" {
		link = nextInHeader(response.Header)
	}
	if link == "" && l.linked && textAt(l.NextToken) == "" {
		return nil, nil
	} else if link == "" {
		return counted, nil
	}
	l.linked = true
	next, err := c.resolve(response.URL, link)
	if counted != nil && (err != nil || !c.isHome(next)) { // a server behind a proxy may not know its own address
		return counted, nil
	}
	return next, err
}

// nextInHeader reads RFC 8288's Link, whose URLs may hold commas and semicolons.
func nextInHeader(header http.Header) string {
	for _, link := range strings.Split(strings.Join(header.Values("Link"), ","), "<")[1:] {
		target, params, _ := strings.Cut(link, ">")
		for param := range strings.SplitSeq(strings.ToLower(params), ";") {
			name, relations, _ := strings.Cut(param, "=")
			if strings.TrimSpace(name) == "rel" && slices.Contains(strings.Fields(strings.Trim(relations, `"', `)), "next") {
				return target
			}
		}
	}
	return ""
}
