// Package tfplugin holds the messages of Terraform's plugin protocol that Corbel uses. One set
// serves protocols 5 and 6, which differ on the wire only in method names and in Attribute5.
package tfplugin

//go:generate go run ./gen
