package cli

import "golang.org/x/sys/windows"

// discardTypeahead drops the keys that a console holds unread.
func discardTypeahead(fd int) {
	_ = windows.FlushConsoleInputBuffer(windows.Handle(fd)) // the question is asked either way
}
