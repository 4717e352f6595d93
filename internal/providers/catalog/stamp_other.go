//go:build !linux && !darwin

package catalog

import "io/fs"

func systemStamp(fs.FileInfo) string { return "" }
