package webhook

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"github.com/corbel-iac/corbel/internal/service/api"
)

const maxURL = 2000

// refusedAddress says why an address may not be dialled.
type refusedAddress string

func (r refusedAddress) Error() string { return string(r) }

const (
	errNever    refusedAddress = "no webhook may reach a link-local, multicast or cloud metadata address"
	errInternal refusedAddress = "only a webhook that an admin of all projects made may reach a loopback or private address"
)

// never has what netip cannot name: metadata services outside the link-local ranges, and ranges that lead who knows where.
var never = []string{
	"0.0.0.0/8", "192.0.0.0/24", "100.100.100.200/32", "168.63.129.16/32", "240.0.0.0/4",
	"fd00:ec2::/32", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128", "fd00:a9fe:a9fe::1/128", "fd00:42::42/128",
	"::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48", "2001::/32",
}

func within(address netip.Addr, ranges ...string) bool {
	return slices.ContainsFunc(ranges, func(text string) bool { return netip.MustParsePrefix(text).Contains(address) })
}

// checkAddress decides whether a webhook may dial an address. An IPv6 address that stands for an IPv4 one is judged as that.
func checkAddress(address netip.Addr, internal bool) error {
	address = address.WithZone("").Unmap()
	if bytes := address.As16(); within(address, "64:ff9b::/96") {
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	} else if within(address, "2002::/16") {
		address = netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	switch {
	case !address.IsLoopback() && (!address.IsGlobalUnicast() || within(address, never...)):
		return errNever
	case !internal && (address.IsLoopback() || address.IsPrivate() || within(address, "100.64.0.0/10", "198.18.0.0/15", "fec0::/10")):
		return errInternal
	}
	return nil
}

// checkURL gives the part of a target's URL that may be shown. No error quotes any other.
func checkURL(text string, internal bool) (shown string, err error) {
	if err := api.CheckText("a webhook's URL", text, maxURL); err != nil {
		return "", err
	}
	parsed, err := url.Parse(text)
	if err == nil && parsed.Port() != "" {
		_, err = strconv.ParseUint(parsed.Port(), 10, 16)
	}
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" || parsed.Fragment != "" {
		return "", api.Errorf(api.BadRequest, "a webhook's URL has the form https://HOST[:PORT][/PATH][?QUERY], or the same with http://")
	}
	// This only spares the wait for a failed delivery: what counts is the address that is dialled.
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		if err := checkAddress(address, internal); err != nil {
			return "", api.Errorf(api.Forbidden, "%v", err)
		}
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}
