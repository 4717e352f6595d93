package lockfile

import (
	"errors"

	"golang.org/x/sys/windows"
)

// tryExclude returns neither a function nor an error while someone else holds the marker.
func tryExclude(path string) (release func(), err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	const shareNothing = 0
	marker, err := windows.CreateFile(name, windows.GENERIC_WRITE, shareNothing, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_DELETE_PENDING) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return func() { _ = windows.CloseHandle(marker) }, nil
}
