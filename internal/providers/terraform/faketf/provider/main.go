// Command provider is the fake Terraform provider that package faketf describes.
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
)

const address = "registry.opentofu.org/corbel/fake"

func main() {
	second := strings.Contains(filepath.Base(os.Args[0]), "_v2")
	protocol := "5"
	if second {
		protocol = "6"
	}
	if os.Getenv("FAKETF_TCP") != "" {
		relayOverTCP()
	}
	s := &server{second: second, kinds: kinds(second)}
	s.ready.Store(os.Getenv("FAKETF_NEEDS_SCHEMA") == "")
	if cmp.Or(os.Getenv("FAKETF_PROTOCOL"), protocol) == "5" {
		check(tf5server.Serve(address, func() tfprotov5.ProviderServer { return server5{v6: s} }))
	} else {
		check(tf6server.Serve(address, func() tfprotov6.ProviderServer { return s }))
	}
}

// relayOverTCP rewrites the handshake to a loopback port that leads to the real socket.
func relayOverTCP() {
	stdout := os.Stdout
	reader, writer, err := os.Pipe()
	check(err)
	os.Stdout = writer
	go func() {
		var handshake string
		_, err := fmt.Fscanln(reader, &handshake)
		check(err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(err)
		parts := strings.Split(handshake, "|")
		inner, err := net.Dial(parts[2], parts[3])
		check(err)
		parts[2], parts[3] = "tcp", listener.Addr().String()
		fmt.Fprintln(stdout, strings.Join(parts, "|"))
		outer, err := listener.Accept()
		check(err)
		go func() { _, _ = io.Copy(inner, outer) }()
		_, _ = io.Copy(outer, inner)
	}()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
