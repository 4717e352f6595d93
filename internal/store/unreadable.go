package store

import (
	"errors"
	"fmt"
)

// Unreadable is a stack whose description is damaged, lost or of a newer format.
type Unreadable struct {
	ID, Project, Name string
	Cause             error
}

func (u Unreadable) Error() string {
	return fmt.Sprintf("stack '%s/%s' cannot be read: %v", u.Project, u.Name, u.Cause)
}

func (u Unreadable) Unwrap() error { return u.Cause }

// PartialList is the error of a List that has given all stacks but these. It is an error so that
// no caller takes such a stack for absent by oversight.
type PartialList []Unreadable

func (p PartialList) Error() string { return errors.Join(p.Unwrap()...).Error() }

func (p PartialList) Unwrap() (all []error) {
	for _, stack := range p {
		all = append(all, stack)
	}
	return all
}

// SplitUnreadable takes the results of a List, for a caller that can do without some stacks.
func SplitUnreadable(stacks []Stack, err error) ([]Stack, PartialList, error) {
	if unreadable, is := errors.AsType[PartialList](err); is {
		return stacks, unreadable, nil
	}
	return stacks, nil, err
}
